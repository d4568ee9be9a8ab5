import { meanBy } from "es-toolkit";
import { expect, test } from "vitest";
import { curveOf, meanCurve, spentToReach } from "../../bench/speed/curves.ts";
import { STARTING_PROMPT, studentReply, tickets, trueScore } from "../../bench/speed/simulated-task.ts";

const RIGHT_RULE = "Tickets on a lamp-hire go to billing.";
const WRONG_RULE = "Tickets on a lamp-sale go to billing.";
const curve = (...points) => points.map(([spent, score]) => ({ spent, score }));

test("a right rule adds 0.45 on one topic of 32, and a wrong rule takes as much away", () => {
  expect(trueScore(STARTING_PROMPT)).toBe(0.5);
  expect(trueScore(RIGHT_RULE)).toBeCloseTo(0.5 + 0.45 / 32, 12);
  expect(trueScore(WRONG_RULE)).toBeCloseTo(0.5 - 0.45 / 32, 12);
});

test("the true score is what the simulated student scores on many tickets", () => {
  const rows = tickets("test", 4000, 1);
  const rules = rows
    .slice(0, 20)
    .map(({ text, answer }) => `Tickets on a ${/my (\S+):/.exec(text)[1]} go to ${answer}.`);
  const prompt = rules.join("\n");
  expect(trueScore(prompt)).toBeGreaterThan(0.65);
  expect(meanBy(rows, ({ text, answer }) => Number(studentReply(prompt, text) === answer))).toBeCloseTo(
    trueScore(prompt),
    1,
  );
});

test("a run's curve charges each leader for the time and the calls before it", () => {
  const call = (kind, arrivedAt) => ({ kind, arrivedAt, inputTokens: 1000, outputTokens: 100 });
  const calls = [call("student", 1100), call("proposal", 1200), call("proposal", 4000)];
  const run = { began: 1000, calls, leaders: [{ at: 3000, prompt: RIGHT_RULE }] };
  expect(curveOf(run, "seconds")).toEqual(curve([0, 0.5], [2, trueScore(RIGHT_RULE)]));
  expect(curveOf(run, "usd")[1].spent).toBeCloseTo((100 + 50 + 2000 + 1000) / 1e6, 12);
});

test("in the mean of curves, a run that has ended keeps its score", () => {
  const mean = meanCurve([curve([0, 0.5], [1, 0.75]), curve([0, 0.5], [3, 1])]);
  expect(mean).toEqual(curve([0, 0.5], [1, 0.625], [3, 0.875]));
});

test("a score counts as reached only once the curve stays there", () => {
  const dipping = curve([0, 0.5], [1, 0.8], [2, 0.6], [3, 0.7]);
  expect([0.5, 0.55, 0.65, 0.75].map((score) => spentToReach(dipping, score))).toEqual([0, 1, 3, undefined]);
});
