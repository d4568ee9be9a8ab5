/** What each step of a program reads. */
import type { Problem } from "../base/errors.ts";
import { quote, type SourceLocation } from "../task/problems.ts";
import type { ProgramStep } from "../task/task.ts";
import { variablesOf } from "../task/template.ts";
import type { Layout } from "./layout.ts";
import type { Table } from "./tables/table.ts";
import { foldName } from "./text.ts";
import { chooseInput, unsentInput } from "./user-message.ts";
import type { WrittenStep } from "./written-steps.ts";

/** Each `{{variable}}` of a step's prompt and input, and where it stands. */
export function usesOf({ prompt, settings }: WrittenStep): { name: string; place: SourceLocation }[] {
  const inPrompt = prompt?.text
    .split("\n")
    .flatMap((line, index) =>
      variablesOf(line).map((name) => ({ name, place: { file: prompt.file, line: index + 1 } })),
    );
  const inInput = variablesOf(settings.values.input ?? "").map((name) => ({ name, place: settings.placeOf("input") }));
  return [...(inPrompt ?? []), ...inInput];
}

/** A plain task's one step has no name that a template could read. */
export const stepNamed = (steps: readonly WrittenStep[], name: string): WrittenStep | undefined =>
  steps.length > 1 ? steps.find((step) => foldName(step.name) === foldName(name)) : undefined;

/** With no `input`, the first step is sent the one column that has no other use, and a later step the reply before it. */
export function settleSteps(
  layout: Layout,
  steps: readonly WrittenStep[],
  tables: readonly Table[],
  problems: Problem[],
): ProgramStep[] {
  const known = problems.length;
  const columns = tables.flatMap((table) => table.columns);
  const settled = steps.map((step, index): ProgramStep => {
    const { name, settings, fixed, model } = step;
    const { role = "system" } = settings.values;
    let { input } = settings.values;
    const unsent = unsentInput(settings, [...columns, ...steps.map((other) => other.name)]);
    problems.push(...clashes(step, tables), ...misreadings(step, steps), ...(unsent ? [unsent] : []));

    const before = steps[index - 1];
    if (role === "system" && input === undefined) {
      const problem = before || tables.length === 0 ? undefined : chooseInput(layout, settings, tables);
      if (problem) problems.push(problem);
      input = before ? `{{${before.name}}}` : layout.input;
    }
    return { name, role, ...(input !== undefined && { input }), ...(fixed && { fixed }), ...(model && { model }) };
  });
  if (problems.length === known && tables.length > 0) problems.push(...idleSteps(layout, steps, settled));
  return settled;
}

function clashes({ name, settings }: WrittenStep, tables: readonly Table[]): Problem[] {
  const table = tables.find(({ columns }) => columns.some((column) => foldName(column) === foldName(name)));
  if (!table) return [];
  const cause = `${table.file} has a column ${quote(name)} too, so {{${name}}} could mean the step or the column.`;
  return [{ ...settings.placeOf("name"), cause, fix: "Give the step another name." }];
}

function misreadings(step: WrittenStep, steps: readonly WrittenStep[]): Problem[] {
  return usesOf(step).flatMap(({ name, place }) => {
    const source = stepNamed(steps, name);
    if (!source) return [];
    if (steps.indexOf(source) >= steps.indexOf(step)) {
      const whose = source === step ? "its own reply" : `the reply of ${quote(source.name)}, which runs after it`;
      const fix = "Steps run from the top. Read only earlier ones, or change their order.";
      return [{ ...place, cause: `The step ${quote(step.name)} reads ${whose}.`, fix }];
    }
    const cause = `The step that ${quote(name)} seems to mean is spelled ${quote(source.name)}.`;
    return source.name === name ? [] : [{ ...place, cause, fix: `Write {{${source.name}}}.` }];
  });
}

/** Steps whose calls would be paid for and could change no score. */
function idleSteps(layout: Layout, steps: readonly WrittenStep[], settled: readonly ProgramStep[]): Problem[] {
  const reads = steps.map(({ prompt }, index) => variablesOf(`${prompt?.text}\n${settled[index]?.input ?? ""}`));
  return steps.flatMap(({ name, settings, model }, index) => {
    const varies = reads[index]?.some((variable) => !Object.hasOwn(layout.constants, variable));
    if (!varies && (layout.history === undefined || model)) {
      const cause = `The step ${quote(name)} reads no column and no earlier step, so every row would send the same request.`;
      const key = settings.values.role === "user" ? "prompt" : "input";
      return [{ ...settings.placeOf(key), cause, fix: `Add a {{variable}} to its ${key}.` }];
    }
    if (index === steps.length - 1 || reads.flat().includes(name) || layout.scoredSteps.includes(name)) return [];
    const cause = `Nothing reads the reply of the step ${quote(name)}.`;
    return [{ ...settings.placeOf("name"), cause, fix: `Put {{${name}}} in a later step, or remove the step.` }];
  });
}
