/**
 * Compares our GEPA with the Python package. gepa runs first, and records each draw, score and proposal on a tape.
 * Our algorithm must then ask the same questions in the same order, and gets the recorded answers.
 */
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { mapValues, range, sumBy } from "es-toolkit";
import { expect, test } from "vitest";
import { initialProgress, isSearchOver, iterate } from "../../src/optimizers/gepa/iteration.ts";
import { MERGE_ROWS } from "../../src/optimizers/gepa/merge.ts";
import { bestMemberIndex, frontsOf, memberOf, poolOf } from "../../src/optimizers/gepa/pool.ts";

const SCENARIOS = 200;
const PYTHON = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "espo-ci", "gepa", "bin", "python");
const PEER = fileURLToPath(new URL("../support/gepa-peer.py", import.meta.url));

function runPeer() {
  if (!existsSync(PYTHON))
    throw new Error(`${PYTHON} is missing. Run .ci/install-gepa, which needs Python 3.10 or later.`);
  return JSON.parse(execFileSync(PYTHON, [PEER, `${SCENARIOS}`], { encoding: "utf8", env: {}, maxBuffer: 2 ** 28 }));
}

const roundWeights = (weights) => mapValues(weights, (weight) => Number(weight).toFixed(6));

function replayAdapter(tape, orders, where) {
  const ask = (...ours) => {
    const { question, answer } = tape.shift() ?? {};
    expect(ours, where).toEqual(question?.[0] === "pick" ? ["pick", roundWeights(question[1])] : question);
    return answer;
  };
  const ascending = (options) => options.toSorted((a, b) => a - b);
  return {
    rng: {
      pick: (weights) => ask("pick", roundWeights(Object.fromEntries(weights))),
      sample: (options, size) => ask("sample", ascending(options), size),
      order: (_rows, epoch) => orders[epoch],
    },
    score: async (prompts, split, rows) => ask("score", prompts, split, rows),
    reflect: async (prompts, step) => (await ask("reflect", prompts, step)) ?? undefined,
  };
}

/** With too few rows for a merge, gepa still draws for one and then gives up. The last draw is the parent's. */
const withoutMergeDraws = (tape) => tape.slice(tape.findIndex(({ question }) => question[0] === "score") - 1);

async function replayScenario({ rules, start, orders, iterations, members, best }, seed) {
  let progress = initialProgress(start.length);
  let pool = poolOf([memberOf(members[0], start)]);
  for (const [index, { tape: fullTape, after }] of iterations.entries()) {
    const where = `scenario ${seed}, iteration ${index}`;
    const tape = start.length < MERGE_ROWS ? withoutMergeDraws(fullTape) : fullTape;
    const adapter = replayAdapter(tape, orders, where);
    expect(isSearchOver(progress, rules), where).toBe(false);
    progress = await iterate(progress, pool, rules, adapter);
    const { child, metricCalls, nextSteps } = progress;
    if (child) {
      const scores = await adapter.score(child.prompts, "validation", range(start.length));
      pool = poolOf([...pool.members, memberOf(child, scores)]);
    }
    const [fronts, weights] = [frontsOf(pool.members), Object.fromEntries(pool.weights)];
    const ours = { unasked: tape, metricCalls, accepted: child !== undefined, nextSteps, fronts, weights };
    expect(ours, where).toEqual({ unasked: [], ...after });
  }
  const end = { over: isSearchOver(progress, rules), members: pool.members, best: bestMemberIndex(pool) };
  expect(end, `scenario ${seed}`).toMatchObject({ over: true, members, best });
  return progress.outcomes;
}

test("gepa 0.1.4 and ours agree on every draw, batch, front, weight, acceptance, merge, count and winner", async () => {
  const { version, scenarios } = runPeer();
  expect([version, scenarios.length]).toEqual(["0.1.4", SCENARIOS]);
  const outcomes = [];
  for (const [seed, scenario] of scenarios.entries()) outcomes.push(await replayScenario(scenario, seed));

  const totals = mapValues(outcomes[0], (_, outcome) => sumBy(outcomes, (counts) => counts[outcome]));
  console.log(`Iterations in ${SCENARIOS} scenarios:`, JSON.stringify(totals));
  for (const [outcome, total] of Object.entries(totals)) expect(total, outcome).toBeGreaterThan(15);
  // Merges that are already scheduled can take a run past its limit on merges.
  expect(outcomes.some(({ mergeAccepted }, seed) => mergeAccepted > scenarios[seed].rules.merges)).toBe(true);
});
