import type { Problem } from "../base/errors.ts";
import { listOf, quote } from "../task/problems.ts";
import { variablesOf } from "../task/template.ts";
import { findColumn } from "./columns.ts";
import { answerColumns, type Layout } from "./layout.ts";
import type { Settings } from "./settings.ts";
import type { Table } from "./tables/table.ts";
import { foldName } from "./text.ts";

/** `unnamed:0` is the index that pandas writes. */
const NEVER_INPUT = ["id", "feedback", "unnamed:0"];

/** Checks the user message that the task gives, or adds the default one to `layout`. */
export function settleUserMessage(layout: Layout, settings: Settings, tables: readonly Table[]): Problem | undefined {
  const [table] = tables;
  if (!table) return undefined;
  const given = settings.values.role === "user" || layout.input !== undefined;
  return given ? checkMessage(layout, settings, table) : chooseInput(layout, settings, tables);
}

/** An `input` that would not be sent, or that is one of the `names` of variables with no braces around it. */
export function unsentInput(
  { values: { role, input }, placeOf }: Settings,
  names: readonly string[],
): Problem | undefined {
  if (role === "user" && input !== undefined) {
    const cause = 'With "role: user" the prompt is the whole user message, so "input" would never be sent.';
    return { ...placeOf("input"), cause, fix: 'Move its text into the prompt, or remove "role".' };
  }
  const bareColumn = names.find((column) => foldName(column) === foldName(input ?? ""));
  if (input !== undefined && bareColumn !== undefined) {
    const cause = `"input" is a template, so every row would send the word ${quote(input)}.`;
    return { ...placeOf("input"), cause, fix: `Write input: ${quote(`{{${bareColumn}}}`)}.` };
  }
  return undefined;
}

function checkMessage(layout: Layout, settings: Settings, table: Table): Problem | undefined {
  const { placeOf } = settings;
  const { role } = settings.values;
  const unsent = unsentInput(settings, table.columns);
  if (unsent) return unsent;
  if (layout.read.length > 0 || layout.history !== undefined) return undefined;
  const example = quote(`{{${unusedColumns(layout, [table])[0] ?? "column"}}}`);
  return {
    ...placeOf(role === "user" ? "prompt" : "input"),
    cause: "No {{variable}} is filled from the data, so every row would send the same request.",
    fix: `Add one such as ${example} to ${role === "user" ? "the prompt" : '"input"'}.`,
  };
}

/** With no `input`, the user message is the one column that has no other use. */
export function chooseInput(layout: Layout, settings: Settings, tables: readonly Table[]): Problem | undefined {
  const { placeOf } = settings;
  // A misnamed column would look unused, and has its own message.
  if (!layout.needed.every(({ column }) => tables.every((table) => findColumn(table, column) !== "missing")))
    return undefined;

  const unused = unusedColumns(layout, tables);
  const [column] = unused;
  if (column === undefined) {
    if (layout.history !== undefined) return undefined;
    const fix =
      layout.read.length > 0
        ? 'Set "role: user" to send the prompt as that message, or set "input".'
        : 'Add a column of inputs, or set "input".';
    return { ...placeOf("input"), cause: "No column is left to be the user message.", fix };
  }
  if (unused.length > 1) {
    const cause = `Several columns could be the user message: ${listOf(unused.map(quote), 12)}.`;
    return { ...placeOf("input"), cause, fix: `Say which, with a line such as input: ${quote(`{{${column}}}`)}.` };
  }

  const plain = column.toLowerCase();
  const free =
    variablesOf(`{{${plain}}}`)[0] === plain && !Object.hasOwn({ ...layout.constants, ...layout.variables }, plain);
  const name = free ? plain : "input column";
  const use = { column, place: placeOf("input"), purpose: "for the user message", fix: 'Add it, or set "input".' };
  layout.input = `{{${name}}}`;
  layout.variables = { ...layout.variables, [name]: { column } };
  layout.read.push(use);
  layout.needed.push(use);
  return undefined;
}

/** Those that every table has, and that hold something. */
function unusedColumns({ needed, answer }: Layout, tables: readonly Table[]): string[] {
  const used = new Set([
    ...NEVER_INPUT,
    ...[...needed.map(({ column }) => column), ...answerColumns(answer)].map(foldName),
  ]);
  const [first = [], ...others] = tables.map(({ columns, rows }) =>
    columns.filter((column, index) => !used.has(foldName(column)) && rows.some(({ cells }) => cells[index])),
  );
  const shared = first.filter((column) => others.every((columns) => columns.map(foldName).includes(foldName(column))));
  return shared.length > 0 ? shared : first;
}
