import type { Problem, SourceLocation } from "../base/errors.ts";
import { usesGold } from "../metrics/metrics.ts";
import type { WrittenPart } from "../metrics/settings.ts";
import { quoteInput } from "../task/problems.ts";
import { variablesOf } from "../task/template.ts";
import type { ColumnUse } from "./columns.ts";
import { answerColumns, type ColumnLayout } from "./layout.ts";
import type { TaskSettings } from "./settings.ts";
import { resolveStepInputs, stepNamed, variableUsesOf } from "./step-messages.ts";
import type { Table } from "./tables/table.ts";
import { foldName } from "./text.ts";
import { resolveUserMessage } from "./user-message.ts";
import type { WrittenStep } from "./written-steps.ts";

export const UNFILLED_VARIABLE_FIX = 'Name a column, or give the variable a value under "vars".';

/** Works out how the task uses its columns. If a prompt or table is missing, this still checks what it can. */
export function planLayout(
  settings: TaskSettings,
  steps: readonly WrittenStep[],
  tables: readonly Table[],
  problems: Problem[],
): ColumnLayout {
  const { answer = {}, answerSeparator, metric, history, split } = settings.values;
  const firstStep = steps[0]?.settings ?? settings;
  const { input, role = "system" } = firstStep.values;
  const parts = metric?.name === "mix" ? metric.parts : metric ? [metric] : [];
  // An invalid metric has no parts, so answers are not required: the intended metric might not need them.
  const needsAnswer = parts.some(usesGold);
  const metricColumns = parts.flatMap((part, index) => columnsOfMetric(settings, part, index));
  const layout: ColumnLayout = {
    role,
    input,
    scoredSteps: parts.flatMap((part) => {
      if (part.name === "judge") return part.step ?? [];
      return usesGold(part) ? [] : steps.map(({ name }) => name);
    }),
    metricColumns: metricColumns.map(({ column }) => column),
    constants: {},
    variables: {},
    inputColumns: [],
    answer,
    needsAnswer,
    answerSeparator,
    history,
    group: split?.by,
    requiredColumns: [],
  };
  layout.requiredColumns.push(...namedColumns(settings, needsAnswer), ...metricColumns);
  if (answerSeparator !== undefined && settings.isValid("answer")) {
    const answersAreJson = typeof answer === "object" || parts.some(({ name }) => name === "json");
    const cause = '"answerSeparator" splits a column of plain answers, but these answers are JSON.';
    if (answersAreJson) problems.push({ ...settings.locationOf("answerSeparator"), cause, fix: "Remove it." });
  }
  if (!settings.isValid("vars")) return layout;

  for (const { name, location } of steps.flatMap(variableUsesOf)) {
    if (!stepNamed(steps, name)) bindVariable(layout, settings, name, location);
  }
  problems.push(...leakedAnswerProblems(layout));

  const allRead = steps.every(({ prompt }) => prompt);
  if (!allRead || !settings.isValid("steps", "role", "input", "history", "answer", "split")) return layout;
  // If the metric is invalid, assume that it reads every step, so that no step is wrongly reported as unused.
  if (!metric) layout.scoredSteps = steps.map(({ name }) => name);
  if (steps.length > 1) layout.steps = resolveStepInputs(layout, steps, tables, problems);
  else {
    const problem = resolveUserMessage(layout, firstStep, tables);
    if (problem) problems.push(problem);
  }
  return layout;
}

function columnsOfMetric({ values, written, locationOf }: TaskSettings, part: WrittenPart, index: number): ColumnUse[] {
  const path = values.metric?.name !== "mix" ? [] : Array.isArray(written.metric) ? [index] : ["parts", index];
  return (("columns" in part && part.columns) || []).map(
    (column, columnIndex): ColumnUse => ({
      column,
      location: locationOf("metric", ...path, "columns", columnIndex),
      purpose: "for the metric",
      fix: 'List only the data\'s columns under "columns".',
    }),
  );
}

function namedColumns(
  { values: { answer, history, split }, written, locationOf }: TaskSettings,
  needsAnswer: boolean,
): ColumnUse[] {
  const use = (column: string | undefined, purpose: string, ...path: string[]): ColumnUse[] =>
    column === undefined
      ? []
      : [{ column, purpose, location: locationOf(...path), fix: `Set "${path.join(".")}" to the column's name.` }];
  return [
    ...(typeof answer === "object"
      ? Object.entries(answer).flatMap(([field, column]) => use(column, "for the right answers", "answer", field))
      : use(needsAnswer || written.answer ? answer : undefined, "for the right answers", "answer")),
    ...use(history, "for the earlier messages", "history"),
    ...use(split?.by, "to group rows by", "split", "by"),
  ];
}

/** Records where a variable gets its value: from `vars`, or else from the column with the same name. */
function bindVariable(
  layout: ColumnLayout,
  { values: { vars = {} }, locationOf }: TaskSettings,
  name: string,
  location: SourceLocation,
): void {
  if (Object.hasOwn(layout.variables, name)) return;
  const key = Object.hasOwn(vars, name) ? name : Object.keys(vars).find((other) => foldName(other) === foldName(name));
  const value = key === undefined ? `{{${name}}}` : vars[key];
  const template = String(value);
  const columns = typeof value === "object" ? [value.column] : variablesOf(template);
  if (columns.length === 0) layout.constants = { ...layout.constants, [name]: template };
  else layout.variables = { ...layout.variables, [name]: typeof value === "object" ? value : { template } };

  for (const column of columns) {
    const use: ColumnUse = {
      column,
      location: key === undefined ? location : locationOf("vars", key),
      purpose: `to fill {{${quoteInput(name).slice(1, -1)}}}`,
      fix: UNFILLED_VARIABLE_FIX,
    };
    layout.inputColumns.push(use);
    layout.requiredColumns.push(use);
  }
}

function leakedAnswerProblems({ inputColumns, answer }: ColumnLayout): Problem[] {
  const answers = answerColumns(answer).map(foldName);
  return inputColumns
    .filter(({ column }) => answers.includes(foldName(column)))
    .map(({ column, location }) => ({
      ...location,
      cause: `The variable ${quoteInput(column)} would show the student each row's right answer.`,
      fix: "Remove it. If it only marks where the reply goes, write it without double braces.",
    }));
}
