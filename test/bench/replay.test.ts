import { expect, test } from "vitest";
import { readRecordings } from "../../bench/replay/recording.ts";
import { deal, replayDefault, replayPaper } from "../../bench/replay/replay.ts";
import { originTable, winnersTable } from "../../bench/replay/tables.ts";
import { scratchFolder } from "../support/scripted-task.ts";

/** A candidate that is right on every row, or on none. */
const candidate = (id, origin, round, score) => ({
  id,
  origin,
  round,
  parents: id === "c0" ? [] : ["c0"],
  prompt: `Prompt ${id}`,
  train: score.repeat(70),
  heldOut: score.repeat(180),
});

const recordingOf = (...candidates) => ({
  task: "tickets",
  optimizer: { name: "espo" },
  validationRows: 30,
  candidates: [candidate("c0", "start", 0, "0"), ...candidates],
});

test("a trial gives all candidates the same rows, and tests on none of its validation rows", () => {
  const mixed = { train: "10".repeat(35), heldOut: "1".repeat(30) + "0".repeat(150) };
  const recording = recordingOf(...["c1", "c2"].map((id) => ({ ...candidate(id, "refinement", 0, "1"), ...mixed })));
  const [, first, second] = deal(recording, 0);
  expect(second).toMatchObject({ train: first.train, validation: first.validation });
  expect(first.validation.filter(Boolean).length + 150 * first.testScore).toBeCloseTo(30);
  expect(deal(recording, 1)[1].train).not.toEqual(first.train);
});

test("the default search pays for the rows that it races, and for no round after one that gained nothing", () => {
  const recording = recordingOf(
    candidate("c1", "factual-injection", 0, "1"),
    candidate("c2", "refinement", 1, "0"),
    candidate("c3", "refinement", 2, "1"),
  );
  const { winner, studentCalls } = replayDefault(deal(recording, 0), 0);
  expect(winner.id).toBe("c1");
  expect(studentCalls).toBe(70 + 70 + 12 + 3 * 30);
});

test("the paper's search chooses on the validation rows alone", () => {
  const overfitted = { ...candidate("c1", "refinement", 0, "0"), train: "1".repeat(70) };
  const unlucky = { ...candidate("c2", "refinement", 0, "1"), train: "0".repeat(70) };
  expect(replayPaper(deal(recordingOf(overfitted, unlucky), 0), 160, 0).winner.id).toBe("c2");
});

test.each(["", "/missing"])("a folder with no recording is an error: %j", async (suffix) => {
  await expect(readRecordings(scratchFolder() + suffix)).rejects.toThrow("There is no recording here.");
});

test("the tables show the searches that were recorded", () => {
  const recordings = [recordingOf(candidate("c1", "factual-injection", 0, "1"))];
  expect(winnersTable(recordings).split("\n").slice(2)).toEqual([
    "| The starting prompt | 0.0% | 0.0% | 0 | 9 |",
    "| `espo` | 100.0% | 100.0% | 200 | 9 |",
  ]);
  expect(originTable(recordings)).toContain("| `espo`: factual-injection | 1 | +100.0 | +100.0 | 9 |");
});
