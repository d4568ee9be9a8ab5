import { range } from "es-toolkit";
import fc from "fast-check";
import { expect, test } from "vitest";
import { splitEvenly, workersFor } from "../../src/scoring/shards.ts";

const evaluation = (candidates, rows) =>
  range(candidates).map((id) => ({ candidateIds: [`c${id}`], rows: range(rows) }));
const pairsOf = (shards) => shards.flatMap(({ candidateIds, rows }) => rows.map((row) => `${candidateIds} ${row}`));

function sequentialCalls(shards, workers, callsPerWorker) {
  const ends = new Array(workers).fill(0);
  for (const { candidateIds, rows } of shards)
    ends[ends.indexOf(Math.min(...ends))] += Math.ceil((candidateIds.length * rows.length) / callsPerWorker);
  return Math.max(...ends);
}

test.each([
  [1, 70, 3],
  [6, 30, 6],
  [3, 30, 3],
  [1, 30, 1],
])("%i candidates on %i rows take %i sequential calls, with 32 in flight", (candidates, rows, expected) => {
  expect(sequentialCalls(splitEvenly(evaluation(candidates, rows), 4, 8), 4, 8)).toBe(expected);
});

test("shards hold every pair once and in order, and no worker gets more than its share", () => {
  const upTo = (max) => fc.integer({ min: 1, max });
  fc.assert(
    fc.property(upTo(8), upTo(200), upTo(10), upTo(12), (candidates, rows, workers, callsPerWorker) => {
      const shards = splitEvenly(evaluation(candidates, rows), workers, callsPerWorker);
      expect(pairsOf(shards)).toEqual(pairsOf(evaluation(candidates, rows)));
      expect(sequentialCalls(shards, workers, callsPerWorker)).toBe(
        Math.ceil((candidates * Math.ceil(rows / callsPerWorker)) / workers),
      );
    }),
    { seed: 1, numRuns: 100 },
  );
});

test("Ollama's calls come from one worker, and other providers' from several", () => {
  const workers = (provider) =>
    workersFor({ task: { concurrency: 32, student: { provider } }, ports: { maxWorkers: 10 } });
  expect(workers("ollama")).toEqual({ workers: 1, callsPerWorker: 32 });
  expect(workers("anthropic")).toEqual({ workers: 4, callsPerWorker: 8 });
});
