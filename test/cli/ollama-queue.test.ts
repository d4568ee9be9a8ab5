import pLimit from "p-limit";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { withOllamaQueue } from "../../cli/ollama-queue.ts";
import { connectModels } from "../../src/models/connect.ts";
import { resolveModel } from "../../src/models/settings.ts";
import "../../src/models/ollama/client.ts";

const MINUTE_MS = 60_000;
const { spec } = resolveModel("ollama/slow", "student");
const body = JSON.stringify({
  message: { role: "assistant", content: "red" },
  done: true,
  done_reason: "stop",
  prompt_eval_count: 9,
  eval_count: 1,
});

beforeEach(() => {
  vi.useFakeTimers();
});
afterEach(() => {
  vi.useRealTimers();
});

/** Sends 16 calls at once to a server that answers one at a time. Returns the distinct replies and error names. */
async function outcomes(callMs, wrap = withOllamaQueue, signal = new AbortController().signal) {
  const oneAtATime = pLimit(1);
  const ollamaFetch = () =>
    oneAtATime(() => new Promise((resolve) => setTimeout(resolve, callMs, { status: 200, body })));
  const models = wrap(connectModels({ env: {}, ollamaFetch }));
  const request = { spec, messages: [{ role: "user", content: "A ticket." }], sample: 0 };
  const calls = Array.from({ length: 16 }, () =>
    models.send(request, { signal, timeoutMs: spec.timeoutSeconds * 1000 }).then(
      (reply) => reply.text,
      (error) => error.name,
    ),
  );
  await vi.dynamicImportSettled();
  await vi.advanceTimersByTimeAsync(16 * callMs);
  return new Set(await Promise.all(calls));
}

test("time in Ollama's queue does not count toward the timeout while the queue moves", async () => {
  expect(await outcomes(20 * MINUTE_MS, (models) => models)).toContain("TransientModelError");
  expect(await outcomes(20 * MINUTE_MS)).toEqual(new Set(["red"]));
});

test("calls time out when Ollama answers none of them", async () => {
  expect(await outcomes(31 * MINUTE_MS)).toEqual(new Set(["TransientModelError"]));
});

test("an interrupt ends the wait", async () => {
  const interrupt = new AbortController();
  setTimeout(() => interrupt.abort(), MINUTE_MS);
  expect(await outcomes(20 * MINUTE_MS, withOllamaQueue, interrupt.signal)).toEqual(new Set(["AbortError"]));
});
