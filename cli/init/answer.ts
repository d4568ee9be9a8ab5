import { maxBy } from "es-toolkit";
import { listOf, quote, refuse } from "../../src/task/problems.ts";
import type { Table } from "../../src/task-file/tables/table.ts";
import { type Column, isContact, isId, isProse, isTimestamp, labelsOf, shareOf } from "./column.ts";

/** From the weakest sign to the strongest. */
const NAMES = [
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
const NOUNS = NAMES.slice(0, 3).flat().join("|");
const VOUCHED_FOR = new RegExp(
  `^(gold|golden|expected|ideal|correct|right|true|final|human|reference|ground truth) (${NOUNS})s?$`,
);

/** They help to find a header under a title, and the right sheet. */
export const ANSWER_NAMES = NAMES.slice(1).flat();

export const isPrediction = ({ phrase }: Column): boolean =>
  /\b(pred|predicted|prediction|generated|guess|suggested)\b|\b(model|llm|ai|gpt|claude|bot|old|previous|current) (answer|label|output|response|reply)/.test(
    phrase,
  );

/** How strongly a column's name says that it holds the right answers, from 0 to 4. */
export function nameRank(column: Column): number {
  if (isPrediction(column)) return 0;
  const phrase = column.phrase.replace(/ (text|name|id|key|letter)$/, "");
  if (VOUCHED_FOR.test(phrase)) return NAMES.length;
  const rankOf = (name: string) =>
    NAMES.findIndex((names) => names.includes(name) || names.includes(name.replace(/s$/, ""))) + 1;
  // "Ticket label" is less sure than "Label".
  return rankOf(phrase) || Math.max(0, rankOf(phrase.split(" ").at(-1) ?? "") - 0.5);
}

export function proposeAnswer(table: Table, columns: readonly Column[]): { column: Column; why: string } {
  const varied = columns.filter(({ values, phrase }) => new Set(values).size > 1 && phrase !== "feedback");
  const plain = (column: Column) =>
    !isId(column) && !isTimestamp(column) && !isContact(column) && !isPrediction(column);
  const onlyText = varied.filter(isProse).length === 1 ? varied.find(isProse) : undefined;
  // A lone text named "Summary" or "Response" is what gets labelled.
  const isNamed = (column: Column) =>
    nameRank(column) > 2 || (nameRank(column) > 0 && plain(column) && column !== onlyText);
  // Among equals, words beat their codes, and answers usually stand last.
  const inWords = ({ values }: Column) => shareOf(values, (value) => /\p{L}/u.test(value));
  const named = maxBy(varied.filter(isNamed).toReversed(), (column) => nameRank(column) + inWords(column) / 10);
  const unfilled = columns.find(
    (column) => !varied.includes(column) && nameRank(column) >= Math.max(3, named ? nameRank(named) + 0.1 : 0),
  );
  if (unfilled) {
    const cause = `${quote(unfilled.name)} looks like the column of right answers, but ${unfilled.values.length === 0 ? "it is empty" : "they are all the same"}.`;
    refuse(
      { file: table.file, line: table.headerLine },
      cause,
      "Label the rows, or name another column with --answer.",
    );
  }
  if (named) return { column: named, why: "its name says so" };

  const usable = varied.filter((column) => plain(column) && column.values.length >= column.sample.length / 2);
  const labelled = usable.findLast(({ values }) => labelsOf(values));
  const column = labelled ?? usable.at(-1);
  if (!column) {
    const cause = `No column looks like the right answers (there are ${listOf(table.columns.map(quote), 12)}).`;
    refuse({ file: table.file, line: table.headerLine }, cause, "Add such a column, or name it with --answer.");
  }
  if (column.values.includes(column.name)) {
    const cause = `The file seems to have no header: ${quote(column.name)} is also a value further down.`;
    refuse({ file: table.file, line: table.headerLine }, cause, "Add a first line that names the columns.");
  }
  return {
    column,
    why: `a guess: the last column ${labelled ? "whose values are short and repeat" : "that is no id or time"}`,
  };
}
