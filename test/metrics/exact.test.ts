import { expect, test } from "vitest";
import { graded } from "./support.ts";

test.each([
  ["billing", " Billing.\n"],
  ["billing", '"billing".'],
  ["billing", "“Billing.”"],
  ["billing", "`billing`"],
  ["Straße", "STRASSE"],
  ["New  York", "new\u00a0york"],
  ["-5", "−5"],
  ["退款", "「退款」。"],
  ["ABC", "ＡＢＣ"],
  ["007", "007"],
])("%j is matched by %j", (gold, reply) => {
  expect(graded("exact", gold, reply)).toMatchObject({ score: 1, outcome: "answered", feedback: "Correct." });
});

test.each([
  ["5", "-5"],
  ["C#", "C++"],
  ["007", "7"],
  ["5", ".5"],
  ["5", '5"'],
  ["102", "10²"],
  ["resume", "résumé"],
  ["?", "!"],
])("%j is not matched by %j", (gold, reply) => {
  expect(graded("exact", gold, reply)).toMatchObject({ score: 0, outcome: "answered", answer: reply });
});

test.each([
  ["billing", "shipping", ""],
  ["ham", "That is a shame", ""],
  ["A", "It is a cat", ""],
  ["billing", "**Billing**", " The answer is right but has Markdown around it."],
  ["billing", "This is a billing issue", " The expected answer appears among other words, but must stand alone."],
  ["退款", "这是退款问题", " The expected answer appears among other words, but must stand alone."],
  ["cancel_transfer", "Cancel transfer", " They differ only in punctuation, symbols or spaces."],
  ["Blue Grass Airport", "Blue Grass", " That is only part of the expected answer."],
])("feedback for %j against %j names the kind of mistake", (gold, reply, hint) => {
  const feedback = `Expected "${gold}" but got "${reply}".${hint}`;
  expect(graded("exact", gold, reply)).toMatchObject({ score: 0, feedback });
});
