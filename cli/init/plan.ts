/** Chooses the answer column, the inputs and the metric for `espo init`. It calls no model. */
import { uniq } from "es-toolkit";
import { didYouMean, listOf, quoteInput, throwInputError } from "../../src/task/problems.ts";
import { variablesOf } from "../../src/task/template.ts";
import { findColumn } from "../../src/task-file/columns.ts";
import type { Table } from "../../src/task-file/tables/table.ts";
import { guessAnswerColumn } from "./answer.ts";
import { type Column, columnsOf, isProse } from "./column.ts";
import { chooseGroupColumn } from "./group-column.ts";
import { chooseInputs, isHistory, type LeftOut } from "./inputs.ts";
import { leakByValues } from "./leaks.ts";
import { chooseMetric, type MetricChoice } from "./metric.ts";

/** The choices that the user made with flags. */
export interface UserChoices {
  answer?: string;
  input?: readonly string[];
  /** The text of the user's own prompt. */
  prompt?: string;
}

export interface InitPlan {
  answer: { column: Column; why: string };
  /** The columns of the user message. */
  inputs: Column[];
  /** The columns that the user's own prompt reads. */
  inPrompt: Column[];
  history?: Column;
  /** The column for `split.by`. */
  splitBy?: Column;
  leftOut: LeftOut[];
  metric: MetricChoice;
  warnings: string[];
}

function columnNamed(table: Table, columns: readonly Column[], name: string, flag: string): Column {
  const found = findColumn(table, name);
  const column = columns.find(({ index }) => index === found);
  if (column) return column;
  if (found === "ambiguous")
    throwInputError({ file: flag }, `Several columns are named ${quoteInput(name)}.`, "Rename all but one.");
  const fix = `${didYouMean(name, table.columns)}Its columns are ${listOf(table.columns.map(quoteInput), 12)}.`;
  return throwInputError({ file: flag }, `${table.file} has no column ${quoteInput(name)}.`, fix);
}

export function planTask(table: Table, choices: UserChoices): InitPlan {
  const columns = columnsOf(table);
  const findForFlag = (flag: string) => (name: string) => columnNamed(table, columns, name, flag);
  const requestedInputs = choices.input && uniq(choices.input.map(findForFlag("--input")));
  const promptColumnIndexes = variablesOf(choices.prompt ?? "").map((name) => findColumn(table, name));
  const inPrompt = columns.filter(({ index }) => promptColumnIndexes.includes(index));

  const answerColumns = columns.filter((column) => !requestedInputs?.includes(column) && !isHistory(column));
  const answer =
    choices.answer === undefined
      ? guessAnswerColumn(table, answerColumns)
      : { column: findForFlag("--answer")(choices.answer), why: "you named it" };
  if (requestedInputs?.includes(answer.column)) {
    throwInputError({ file: "--input" }, `${quoteInput(answer.column.name)} holds the right answers.`, "Leave it out.");
  }
  const answers = table.rows.map(({ cells }) => cells[answer.column.index] ?? "").filter(Boolean);
  if (answers.length === 0)
    throwInputError({ file: "--answer" }, `${quoteInput(answer.column.name)} is empty.`, "Label the rows.");

  const others = columns.filter((column) => column !== answer.column && !inPrompt.includes(column));
  const history = (requestedInputs ?? others).find(isHistory);
  const splitBy = chooseGroupColumn(table, columns, answer.column);
  const rest = others.filter(
    (column) => column !== history && (column !== splitBy || requestedInputs?.includes(column)),
  );
  const { inputs, leftOut } = requestedInputs
    ? keepOnly(
        requestedInputs.filter((column) => rest.includes(column)),
        rest,
        "--input does not name it",
      )
    : inPrompt.some(isProse)
      ? keepOnly([], rest, "your prompt does not use it")
      : chooseInputs(rest, answer.column, history !== undefined);
  if (inputs.length + inPrompt.length === 0 && !history) {
    const cause = `No column is left for the student to read beside the answers in ${quoteInput(answer.column.name)}.`;
    throwInputError(
      { file: table.file, line: table.headerLine },
      cause,
      "Add one, or name the columns with --input and --answer.",
    );
  }

  const warnings = [...inPrompt, ...inputs].flatMap((column) => {
    const leak = leakByValues(column, answer.column);
    return leak ? [`The student reads ${quoteInput(column.name)}, though ${leak}. Scores may flatter the prompt.`] : [];
  });
  return { answer, inputs, inPrompt, history, splitBy, leftOut, metric: chooseMetric(answers), warnings };
}

function keepOnly(inputs: Column[], all: readonly Column[], why: string) {
  return {
    inputs,
    leftOut: all.filter((column) => !inputs.includes(column)).map(({ name }) => ({ column: name, why })),
  };
}
