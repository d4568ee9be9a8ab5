import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { criticalPath } from "../../bench/speed/critical-path.ts";

const scores = (prompt, split, from, to) =>
  range(from, to).map((row) => ({ kind: "student", prompt, text: `${split} ${row}`, latencyMs: 200 }));
const proposal = (prompt, text = prompt) => ({ kind: "proposal", prompt, text, latencyMs: 2000 });

const proposing = [
  ...scores("start", "train", 0, 70),
  { kind: "diagnosis", prompt: "", text: "errors", latencyMs: 5000 },
  proposal("a"),
  proposal("b"),
];
const race = [...scores("a", "train", 0, 12), ...scores("b", "train", 0, 12), ...scores("a", "train", 12, 70)];

test("proposals wait for the diagnosis, and each rung waits for the one before", () => {
  expect(criticalPath([...proposing, ...race], 32)).toBe(600 + 5000 + 2000 + 200 + 200 + 400);
  expect(criticalPath([...proposing, ...race], 100)).toBe(200 + 5000 + 2000 + 200 + 200 + 200);
});

test("a second try follows the first", () => {
  expect(criticalPath([...scores("start", "train", 0, 70), proposal("b"), proposal("c", "b\n\nRefused.")], 32)).toBe(
    4600,
  );
});

test("a finalist's validation rows wait for the whole race, and the starting prompt's do not", () => {
  const calls = [...proposing.filter(({ kind }) => kind !== "diagnosis"), ...race];
  expect(criticalPath([...calls, ...scores("a", "validation", 0, 30)], 32)).toBe(3400 + 200);
  expect(criticalPath([...calls, ...scores("start", "validation", 0, 20)], 32)).toBe(3400);
});
