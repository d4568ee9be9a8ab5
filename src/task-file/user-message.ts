import type { Problem } from "../base/errors.ts";
import { listOf, quote } from "../task/problems.ts";
import { variablesOf } from "../task/template.ts";
import { type ColumnUse, findColumn } from "./columns.ts";
import { answerColumns, type Layout } from "./layout.ts";
import type { Settings } from "./settings.ts";
import type { Table } from "./tables/table.ts";
import { foldName } from "./text.ts";

/** Columns that never become the default user message. `unnamed:0` is the index column that pandas writes. */
const NEVER_INPUT = ["id", "feedback", "unnamed:0"];

/** Checks the user message that the task gives, or adds the default one to `layout`. */
export function settleUserMessage(layout: Layout, settings: Settings, tables: readonly Table[]): Problem | undefined {
  const [table] = tables;
  if (!table) return undefined;
  const isExplicit = settings.values.role === "user" || layout.input !== undefined;
  return isExplicit ? checkMessage(layout, settings, table) : chooseInput(layout, settings, tables);
}

/** Reports an `input` that would never be sent, or that is one of the variable `names` without its braces. */
export function unsentInput(
  { values: { role, input }, placeOf: locationOf }: Settings,
  names: readonly string[],
): Problem | undefined {
  if (role === "user" && input !== undefined) {
    const cause = 'With "role: user" the prompt is the whole user message, so "input" would never be sent.';
    return { ...locationOf("input"), cause, fix: 'Move its text into the prompt, or remove "role".' };
  }
  const bareColumn = names.find((column) => foldName(column) === foldName(input ?? ""));
  if (input !== undefined && bareColumn !== undefined) {
    const cause = `"input" is a template, so every row would send the word ${quote(input)}.`;
    return { ...locationOf("input"), cause, fix: `Write input: ${quote(`{{${bareColumn}}}`)}.` };
  }
  return undefined;
}

function checkMessage(layout: Layout, settings: Settings, table: Table): Problem | undefined {
  const { placeOf: locationOf } = settings;
  const { role } = settings.values;
  const problem = unsentInput(settings, table.columns);
  if (problem) return problem;
  if (layout.read.length > 0 || layout.history !== undefined) return undefined;
  const example = quote(`{{${unusedColumns(layout, [table])[0] ?? "column"}}}`);
  return {
    ...locationOf(role === "user" ? "prompt" : "input"),
    cause: "No {{variable}} is filled from the data, so every row would send the same request.",
    fix: `Add one such as ${example} to ${role === "user" ? "the prompt" : '"input"'}.`,
  };
}

/** Makes the only unused column the user message, for a task with no `input`. Changes `layout`. */
export function chooseInput(layout: Layout, settings: Settings, tables: readonly Table[]): Problem | undefined {
  const { placeOf: locationOf } = settings;
  // A missing column is reported elsewhere. Stop here, because the misnamed column would appear to be unused.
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
    return { ...locationOf("input"), cause: "No column is left to be the user message.", fix };
  }
  if (unused.length > 1) {
    const cause = `Several columns could be the user message: ${listOf(unused.map(quote), 12)}.`;
    return { ...locationOf("input"), cause, fix: `Say which, with a line such as input: ${quote(`{{${column}}}`)}.` };
  }

  const lowercase = column.toLowerCase();
  const isNameAvailable =
    variablesOf(`{{${lowercase}}}`)[0] === lowercase &&
    !Object.hasOwn({ ...layout.constants, ...layout.variables }, lowercase);
  const name = isNameAvailable ? lowercase : "input column";
  const use: ColumnUse = {
    column,
    place: locationOf("input"),
    purpose: "for the user message",
    fix: 'Add it, or set "input".',
  };
  layout.input = `{{${name}}}`;
  layout.variables = { ...layout.variables, [name]: { column } };
  layout.read.push(use);
  layout.needed.push(use);
  return undefined;
}

/** Returns the unused, non-empty columns that all tables share or, if they share none, those of the first table. */
function unusedColumns({ needed: requiredColumns, answer }: Layout, tables: readonly Table[]): string[] {
  const used = new Set([
    ...NEVER_INPUT,
    ...[...requiredColumns.map(({ column }) => column), ...answerColumns(answer)].map(foldName),
  ]);
  const [first = [], ...others] = tables.map(({ columns, rows }) =>
    columns.filter((column, index) => !used.has(foldName(column)) && rows.some(({ cells }) => cells[index])),
  );
  const shared = first.filter((column) => others.every((columns) => columns.map(foldName).includes(foldName(column))));
  return shared.length > 0 ? shared : first;
}
