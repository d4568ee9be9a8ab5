import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { criticalPath } from "../../bench/speed/critical-path.ts";

const scores = (prompt, split, rows) =>
  range(rows).map((row) => ({ kind: "student", prompt, text: `${split} ${row}`, latencyMs: 200 }));
const proposal = (prompt, text = prompt) => ({ kind: "proposal", prompt, text, latencyMs: 2000 });

const firstCalls = [
  ...scores("start", "train", 70),
  { kind: "diagnosis", prompt: "", text: "errors", latencyMs: 2000 },
  proposal("a"),
  proposal("b"),
];
const firstValidation = ["start", "a", "b"].flatMap((prompt) => scores(prompt, "validation", 30));

test("calls wait only for their dependencies and for the limit on calls in flight", () => {
  expect(criticalPath([...firstCalls, ...firstValidation], 32)).toBe(600 + 2000 + 2000 + 400);
  expect(criticalPath([...firstCalls, ...firstValidation], 100)).toBe(200 + 2000 + 2000 + 200);
});

test("a second try follows the first", () => {
  expect(criticalPath([...firstCalls, proposal("c", "b\n\nRefused.")], 32)).toBe(600 + 3 * 2000);
});

test("a refinement waits for the best candidate's errors, and a cross-pollination does not", () => {
  const round = [...scores("a", "train", 70), proposal("c", "<other_prompt>"), proposal("d")];
  const children = ["c", "d"].flatMap((prompt) => scores(prompt, "validation", 30));
  expect(criticalPath([...firstCalls, ...firstValidation, ...round, ...children], 32)).toBe(5000 + 600 + 2000 + 200);
});
