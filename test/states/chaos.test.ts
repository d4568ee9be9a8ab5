import { expect, test } from "vitest";
import { hashOf } from "../../src/base/hash.ts";
import { seededRandom } from "../../src/base/random.ts";
import { runState } from "../../src/states/index.ts";
import { laptopHarness, withoutUsage } from "../support/laptop-run.ts";
import { scriptedModels } from "../support/scripted-task.ts";

const BILLED = { tokens: { input: 60, output: 20 } };
const FAULTS = [
  { status: 429, headers: { "retry-after": "1" } },
  { status: 529 },
  { fault: "reset", ...BILLED },
  { fault: "hang", ...BILLED },
];
const SETTINGS = { train: 16, validation: 12, test: 24, optimizer: { rounds: 1 }, maxCostUsd: 5 };

/** Three calls in ten fail. Which ones depends only on the request and its try number, never on timing. */
function unreliable(failed) {
  const tries = new Map();
  return (request) => {
    const key = hashOf(request.body);
    tries.set(key, (tries.get(key) ?? 0) + 1);
    const random = seededRandom("chaos", key, tries.get(key));
    if (random() >= 0.3) return scriptedModels(request);
    const fault = FAULTS[Math.floor(random() * FAULTS.length)];
    failed.push(fault);
    return fault;
  };
}

function twiceAtRandom(seed) {
  const random = seededRandom("steps", seed);
  return async (event, ports) => {
    const draw = random();
    if (draw < 0.2) await runState(event, ports);
    return (await Promise.all([runState(event, ports), draw > 0.8 && runState(event, ports)]))[0];
  };
}

const withShortTimeout = (model) => ({ model, timeoutSeconds: 2 });
const MODELS = {
  student: withShortTimeout("anthropic/claude-haiku-5-5"),
  reflection: withShortTimeout("anthropic/claude-sonnet-5-6"),
};

test("with 30% of calls failing and handlers run twice at random, the result equals a clean run's", async () => {
  const clean = await (await laptopHarness({ settings: SETTINGS })).run();
  const failed = [];
  const harness = await laptopHarness({
    settings: { ...SETTINGS, ...MODELS, concurrency: 64 },
    respond: unreliable(failed),
  });
  const result = await harness.run({ invokeState: twiceAtRandom(1) });

  expect(new Set(failed).size).toBe(FAULTS.length);
  expect(failed.length / harness.server.requests.length).toBeGreaterThan(0.2);
  expect(withoutUsage(result)).toEqual(withoutUsage(clean));
  expect(await harness.billedUsd()).toBeLessThanOrEqual(result.usage.costUsd + result.usage.unconfirmedUsd);
});

test("under the same faults, the server bills no more than a tight cap", async () => {
  const maxCalls = 150;
  const harness = await laptopHarness({
    settings: { ...SETTINGS, ...MODELS, concurrency: 64, maxCalls },
    respond: unreliable([]),
  });
  const { status, usage } = await harness.run({ invokeState: twiceAtRandom(2) });

  expect(status).not.toBe("completed");
  const billed = harness.server.requests.filter(({ tokens }) => tokens.input > 0);
  expect(billed.length).toBeGreaterThan(maxCalls / 2);
  expect(billed.length).toBeLessThanOrEqual(maxCalls);
  expect(usage.costUsd + usage.unconfirmedUsd).toBeLessThanOrEqual(SETTINGS.maxCostUsd);
});
