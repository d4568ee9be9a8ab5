import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { readResult, writeResult } from "../../bench/real/result.ts";
import { emptyTally, tallyReflection } from "../../bench/real/search.ts";
import { writeSummary } from "../../bench/real/summary.ts";
import { scratchFolder } from "../support/scripted-task.ts";

/** A prompt that gets the first `right` of `rows` rows right. */
const tested = (length, right, rows) => ({
  prompt: "x".repeat(length),
  scores: range(rows).map((row) => Number(row < right)),
  cutOff: 0,
});

function resultOf(task, rows, ourRight, gepaRight) {
  const search = (length, right, calls) => ({
    ...tested(length, right, rows),
    // Over Haiku's limit for one long prompt, whose higher price must not apply to a sum of short ones.
    student: { calls: 600, inputTokens: 200_000, outputTokens: 4000, cutOff: 0 },
    reflection: { calls, inputTokens: 1000 * calls, outputTokens: 300 * calls, cutOff: 0 },
    candidates: [],
  });
  return {
    ...{ task, optimizer: { name: "espo" }, student: "ollama/small", maxTokens: 20, reflection: "manual/chat" },
    rows: { train: 70, validation: 30, test: rows },
    start: tested(100, rows / 2, rows),
    seeds: ourRight.map((right, seed) => ({ seed, ours: search(500, right, 10), gepa: search(2000, gepaRight, 40) })),
  };
}

test("the summary gives each task the same weight, and prices the searches", async () => {
  const folder = scratchFolder();
  await writeResult(folder, resultOf("facility", 100, [60, 60], 70));
  await writeResult(folder, resultOf("banking", 200, [160, 180], 140));
  const printed = await writeSummary(folder);

  // The variances, with two added rows each: banking (27 / 202 - (30 / 202)²) / 202, facility (12 / 102 - (10 / 102)²) / 102.
  expect(printed.split("\n").slice(2, 11)).toEqual([
    "| banking, 200 test rows | Starting | 50.0% | 100 |  |  |  |  |",
    "|  | espo | 85.0% (80.0% / 90.0%) | 500 | 600 | 10 | $0.072 | +15.0 (+10.2 to +19.5) |",
    "|  | gepa | 70.0% (70.0% / 70.0%) | 2,000 | 600 | 40 | $0.222 |  |",
    "| facility, 100 test rows | Starting | 50.0% | 100 |  |  |  |  |",
    "|  | espo | 60.0% (60.0% / 60.0%) | 500 | 600 | 10 | $0.072 | -10.0 (-16.2 to -3.4) |",
    "|  | gepa | 70.0% (70.0% / 70.0%) | 2,000 | 600 | 40 | $0.222 |  |",
    "| **Mean** | Starting | 50.0% | 100 |  |  |  |  |",
    "|  | espo | 72.5% | 500 | 600 | 10 | $0.072 | +2.5 (-1.4 to +6.5) |",
    "|  | gepa | 70.0% | 2,000 | 600 | 40 | $0.222 |  |",
  ]);
  expect(printed).toContain("0.25 times as long as gepa's, and its search costs 0.32 times as much.");
  expect(printed).toContain(readFileSync(join(folder, "summary.md"), "utf8"));
  // One circle in the legend, and one for each of espo's four winners.
  expect(readFileSync(join(folder, "summary.svg"), "utf8").match(/<circle/g)).toHaveLength(5);
});

test("a result keeps graded scores on one line", async () => {
  const folder = scratchFolder();
  const result = { ...resultOf("facility", 2, [1], 1), start: { prompt: "x", scores: [2 / 3, 1], cutOff: 0 } };
  expect(readFileSync(await writeResult(folder, result), "utf8")).toContain('"scores": "0.6667 1"');
  expect((await readResult(folder, "facility")).start.scores).toEqual([0.6667, 1]);
});

test("the summary rejects an empty folder, results of different students, and a damaged result", async () => {
  const folder = scratchFolder();
  await expect(writeSummary(folder)).rejects.toThrow("There is no result here.");
  await writeResult(folder, resultOf("banking", 2, [1], 1));
  const path = await writeResult(folder, { ...resultOf("tweet", 2, [1], 1), student: "ollama/other" });
  await expect(writeSummary(folder)).rejects.toThrow("banking and tweet ran with different models");
  writeFileSync(path, "{}");
  await expect(writeSummary(folder)).rejects.toThrow("This result cannot be read");
});

test("reflection tokens are four characters each, whatever the provider counted", () => {
  const tally = emptyTally();
  const request = { system: "s".repeat(17), messages: [{ role: "user", content: "{}".repeat(10) }] };
  tallyReflection(tally, request, { text: "x".repeat(9), stop: "complete", tokens: { input: 999, output: 999 } });
  // The request's text also has three line breaks.
  expect(tally).toEqual({ calls: 1, inputTokens: 10, outputTokens: 3, cutOff: 0 });
});
