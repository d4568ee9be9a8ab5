import { range } from "es-toolkit";
import fc from "fast-check";
import { expect, test } from "vitest";
import { splitEvenly, workersFor } from "../../src/scoring/shards.ts";
import { memoryHarness } from "../support/memory-run.ts";
import { isDiagnosis, isProposal, STARTING_PROMPT, scriptedModels, textOf } from "../support/scripted-task.ts";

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

/** Counts the starting prompt's validation calls before the first proposal, and the peak number of calls in flight. */
async function scoredAhead(settings) {
  const flight = { now: 0, peak: 0 };
  const harness = memoryHarness({
    settings: { test: 0, optimizer: { name: "espo", rounds: 0, strategies: 1 }, ...settings },
    async respond(request) {
      flight.peak = Math.max(flight.peak, ++flight.now);
      for (const _ of range(isDiagnosis(request) ? 50 : 2)) await new Promise(setImmediate);
      flight.now--;
      return scriptedModels(request);
    },
  });
  const result = await harness.run();
  const isStart = (request) => request.system === STARTING_PROMPT && textOf(request).startsWith("validation");
  expect(harness.requests.filter(isStart)).toHaveLength(16);
  const early = harness.requests.slice(0, harness.requests.findIndex(isProposal)).filter(isStart).length;
  return { early, inFlight: flight.peak, candidates: result.candidates };
}

test("the starting prompt is scored during the diagnosis, within the concurrency and to the same result", async () => {
  const [wide, narrow] = [await scoredAhead({ concurrency: 8 }), await scoredAhead({ concurrency: 1 })];
  expect(wide).toEqual({ early: 16, inFlight: 8, candidates: narrow.candidates });
  expect(narrow).toMatchObject({ early: 0, inFlight: 1 });
});

test("under a tight cap, the first proposals come before the starting prompt is scored", async () => {
  expect(await scoredAhead({ maxCalls: 75 })).toMatchObject({ early: 0 });
});
