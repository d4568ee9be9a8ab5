import { range } from "es-toolkit";
import fc from "fast-check";
import { expect, test } from "vitest";
import { splitEvenly, workersFor } from "../../src/scoring/shards.ts";
import { memoryHarness } from "../support/memory-run.ts";
import { isDiagnosis, isProposal, STARTING_PROMPT, scriptedModels, textOf } from "../support/scripted-task.ts";

const wave = (candidates, rows) => range(candidates).map((id) => ({ candidateIds: [`c${id}`], rows: range(rows) }));
const pairsOf = (stretches) =>
  stretches.flatMap(({ candidateIds, rows }) => rows.map((row) => `${candidateIds} ${row}`));

function turnsTaken(shards, workers, callsPerWorker) {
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
])("%i candidates on %i rows take %i turns at 32 calls in flight", (candidates, rows, turns) => {
  expect(turnsTaken(splitEvenly(wave(candidates, rows), 4, 8), 4, 8)).toBe(turns);
});

test("shards hold every pair once and in order, and no lane goes on past its share", () => {
  const upTo = (max) => fc.integer({ min: 1, max });
  fc.assert(
    fc.property(upTo(8), upTo(200), upTo(10), upTo(12), (candidates, rows, workers, callsPerWorker) => {
      const shards = splitEvenly(wave(candidates, rows), workers, callsPerWorker);
      expect(pairsOf(shards)).toEqual(pairsOf(wave(candidates, rows)));
      expect(turnsTaken(shards, workers, callsPerWorker)).toBe(
        Math.ceil((candidates * Math.ceil(rows / callsPerWorker)) / workers),
      );
    }),
    { seed: 1, numRuns: 100 },
  );
});

test("Ollama's calls come from one lane, and other providers' from several", () => {
  const workers = (provider) =>
    workersFor({ task: { concurrency: 32, student: { provider } }, ports: { maxWorkers: 10 } });
  expect(workers("ollama")).toEqual({ workers: 1, callsPerWorker: 32 });
  expect(workers("anthropic")).toEqual({ workers: 4, callsPerWorker: 8 });
});

/** The starting prompt's validation calls that come before the first proposal, and the most calls in flight. */
async function scoredAhead(settings) {
  const flight = { now: 0, most: 0 };
  const harness = memoryHarness({
    settings: { test: 0, optimizer: { name: "espo", rounds: 0, strategies: 1 }, ...settings },
    async respond(request) {
      flight.most = Math.max(flight.most, ++flight.now);
      for (const _ of range(isDiagnosis(request) ? 50 : 2)) await new Promise(setImmediate);
      flight.now--;
      return scriptedModels(request);
    },
  });
  const result = await harness.run();
  const isStart = (request) => request.system === STARTING_PROMPT && textOf(request).startsWith("validation");
  expect(harness.requests.filter(isStart)).toHaveLength(16);
  const early = harness.requests.slice(0, harness.requests.findIndex(isProposal)).filter(isStart).length;
  return { early, inFlight: flight.most, candidates: result.candidates };
}

test("the starting prompt is scored during the diagnosis, within the concurrency and to the same result", async () => {
  const [wide, narrow] = [await scoredAhead({ concurrency: 8 }), await scoredAhead({ concurrency: 1 })];
  expect(wide).toEqual({ early: 16, inFlight: 8, candidates: narrow.candidates });
  expect(narrow).toMatchObject({ early: 0, inFlight: 1 });
});

test("under a tight cap, the first proposals come first", async () => {
  expect(await scoredAhead({ maxCalls: 75 })).toMatchObject({ early: 0 });
});
