/** Guesses which column of a data file holds the right answers. */
import { maxBy } from "es-toolkit";
import { listOf, quoteInput, throwInputError } from "../../src/task/problems.ts";
import type { Table } from "../../src/task-file/tables/table.ts";
import { type Column, fractionOf, isContact, isId, isProse, isTimestamp, labelsOf } from "./column.ts";

/** Typical names of an answer column, grouped from the weakest evidence to the strongest. */
const NAMES_BY_RANK = [
  [
    "response",
    "reply",
    "result",
    "summary",
    "translation",
    "team",
    "queue",
    "department",
    "topic",
    "tag",
    "rating",
    "reference",
    "solution",
  ],
  [
    "class",
    "classification",
    "category",
    "intent",
    "sentiment",
    "output",
    "completion",
    "verdict",
    "decision",
    "correct",
  ],
  ["answer", "label", "target"],
  ["gold", "golden", "expected", "ideal", "truth", "ground truth"],
];
const NOUNS = NAMES_BY_RANK.slice(0, 3).flat().join("|");
/** Matches a name that says that the answer is correct, such as "gold label" or "expected output". */
const CONFIRMED_ANSWER = new RegExp(
  `^(gold|golden|expected|ideal|correct|right|true|final|human|reference|ground truth) (${NOUNS})s?$`,
);

/** The table reader uses these names to pick a workbook's sheet, and to find a header row below a title. */
export const ANSWER_NAMES = NAMES_BY_RANK.slice(1).flat();

/** Whether the column's name suggests a model's output instead of the right answer. */
export const isPrediction = ({ phrase }: Column): boolean =>
  /\b(pred|predicted|prediction|generated|guess|suggested)\b|\b(model|llm|ai|gpt|claude|bot|old|previous|current) (answer|label|output|response|reply)/.test(
    phrase,
  );

/** How strongly a column's name says that it holds the right answers, from 0 to 4. */
export function nameRank(column: Column): number {
  if (isPrediction(column)) return 0;
  const phrase = column.phrase.replace(/ (text|name|id|key|letter)$/, "");
  if (CONFIRMED_ANSWER.test(phrase)) return NAMES_BY_RANK.length;
  const rankOf = (name: string) =>
    NAMES_BY_RANK.findIndex((names) => names.includes(name) || names.includes(name.replace(/s$/, ""))) + 1;
  // A match on only the last word, as in "Ticket label", ranks lower than a match on the whole name.
  return rankOf(phrase) || Math.max(0, rankOf(phrase.split(" ").at(-1) ?? "") - 0.5);
}

export function guessAnswerColumn(table: Table, columns: readonly Column[]): { column: Column; why: string } {
  const varied = columns.filter(({ values, phrase }) => new Set(values).size > 1 && phrase !== "feedback");
  const isPlausible = (column: Column) =>
    !isId(column) && !isTimestamp(column) && !isContact(column) && !isPrediction(column);
  const onlyProseColumn = varied.filter(isProse).length === 1 ? varied.find(isProse) : undefined;
  // If the only prose column has a weak name such as "Summary", it is probably the input and not the answer.
  const hasAnswerName = (column: Column) =>
    nameRank(column) > 2 || (nameRank(column) > 0 && isPlausible(column) && column !== onlyProseColumn);
  // Break ties in favour of words over numeric codes, and then the last column, where answers usually are.
  const fractionWithLetters = ({ values }: Column) => fractionOf(values, (value) => /\p{L}/u.test(value));
  const bestNamed = maxBy(
    varied.filter(hasAnswerName).toReversed(),
    (column) => nameRank(column) + fractionWithLetters(column) / 10,
  );
  const unfilled = columns.find(
    (column) => !varied.includes(column) && nameRank(column) >= Math.max(3, bestNamed ? nameRank(bestNamed) + 0.1 : 0),
  );
  if (unfilled) {
    const cause = `${quoteInput(unfilled.name)} looks like the column of right answers, but ${unfilled.values.length === 0 ? "it is empty" : "they are all the same"}.`;
    throwInputError(
      { file: table.file, line: table.headerLine },
      cause,
      "Label the rows, or name another column with --answer.",
    );
  }
  if (bestNamed) return { column: bestNamed, why: "its name says so" };

  const usable = varied.filter((column) => isPlausible(column) && column.values.length >= column.sample.length / 2);
  const labelled = usable.findLast(({ values }) => labelsOf(values));
  const column = labelled ?? usable.at(-1);
  if (!column) {
    const cause = `No column looks like the right answers (there are ${listOf(table.columns.map(quoteInput), 12)}).`;
    throwInputError(
      { file: table.file, line: table.headerLine },
      cause,
      "Add such a column, or name it with --answer.",
    );
  }
  if (column.values.includes(column.name)) {
    const cause = `The file seems to have no header: ${quoteInput(column.name)} is also a value further down.`;
    throwInputError({ file: table.file, line: table.headerLine }, cause, "Add a first line that names the columns.");
  }
  return {
    column,
    why: `a guess: the last column ${labelled ? "whose values are short and repeat" : "that is no id or time"}`,
  };
}
