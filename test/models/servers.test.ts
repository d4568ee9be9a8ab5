import { omit } from "es-toolkit";
import { expect, test } from "vitest";
import { compare, evaluate, optimize } from "../../cli/index.ts";
import { withOllamaQueue } from "../../cli/ollama-queue.ts";
import { sharedReplyKey } from "../../src/budget/replies.ts";
import { findReply } from "../../src/calls/stored-replies.ts";
import { planRun } from "../../src/lifecycle/create-run.ts";
import { connectModels } from "../../src/models/connect.ts";
import { requestKey } from "../../src/models/request-key.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { batchServers, skippingWaits } from "../batch/harness.ts";
import { intakeHarness } from "../support/intake-harness.ts";
import { laptopHarness } from "../support/laptop-run.ts";
import { memoryHarness } from "../support/memory-run.ts";
import { minimalValueFor } from "../support/schema-reply.ts";
import { isReflection, scriptedModels, taskFiles, textOf } from "../support/scripted-task.ts";

const OPENAI = { model: "openai/default", price: { input: 0, output: 0 } };
const SMALL = { train: 8, validation: 8, test: 8, optimizer: { strategies: ["ablation"], rounds: 0 } };

test.each([
  ["OPENAI_BASE_URL", OPENAI],
  ["OLLAMA_HOST", "ollama/mine"],
])("a later run reuses replies only while %s is the same", async (variable, student) => {
  const harness = memoryHarness({ settings: { ...SMALL, student } });
  let maxCostUsd = 5;
  async function validationCallsAt(address) {
    const { serverOf } = withOllamaQueue(connectModels({ env: { [variable]: address } }));
    harness.requests.length = 0;
    await harness.run({
      overrides: { maxCostUsd: maxCostUsd++ },
      ports: { models: { ...harness.ports.models, serverOf } },
    });
    return harness.studentRequests().filter((request) => textOf(request).startsWith("validation")).length;
  }
  const calls = await validationCallsAt("http://127.0.0.1:1");
  expect(calls).toBeGreaterThan(0);
  expect(await validationCallsAt("http://127.0.0.1:1/")).toBe(0);
  expect(await validationCallsAt("http://127.0.0.1:2")).toBe(calls);
});

test("an evaluation on another server scores that server's model", async () => {
  const { folder, home, server } = await laptopHarness({ settings: { ...SMALL, student: OPENAI } });
  const other = await laptopHarness({ respond: () => "unsure" });
  const scoreOn = async ({ env }) => (await evaluate(folder, { home, env })).results[0].score;
  expect([await scoreOn(server), await scoreOn(other.server)]).toEqual([0.25, 0]);
});

const CLAUDE_ON_BEDROCK = "bedrock/global.anthropic.claude-haiku-5-5";
const serverOf = (provider, env, options = {}) => connectModels({ env, ...options }).serverOf({ provider });

test.each([
  ["anthropic", "ANTHROPIC_BASE_URL"],
  ["bedrock", "ANTHROPIC_BEDROCK_BASE_URL"],
  ["bedrock", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"],
  ["bedrock", "AWS_ENDPOINT_URL"],
  ["openai", "OPENAI_BASE_URL"],
  ["ollama", "OLLAMA_HOST"],
])("a stub of %s at %s is not the provider's default server", (provider, variable) => {
  expect(serverOf(provider, { [variable]: "http://127.0.0.1:1" })).not.toBe(serverOf(provider, {}));
});

test("another spelling of Anthropic's address, another Bedrock region and another rented GPU are the same server", () => {
  expect(serverOf("anthropic", { ANTHROPIC_BASE_URL: "https://api.anthropic.com/v1/" })).toBe(
    serverOf("anthropic", {}),
  );
  expect(serverOf("bedrock", { AWS_REGION: "eu-west-1" })).toBe(serverOf("bedrock", { AWS_REGION: "us-east-1" }));
  const ollamaFetch = () => Promise.reject(new Error("Not called."));
  expect(serverOf("ollama", { OLLAMA_HOST: "127.0.0.1:1" }, { ollamaFetch })).toBeUndefined();
  expect(serverOf("ollama", {}, { ollamaFetch, ollamaHost: "127.0.0.1:1" })).toEqual(expect.any(String));
});

test.each([
  ["the student", "ANTHROPIC_BEDROCK_BASE_URL", { student: CLAUDE_ON_BEDROCK }, "bedrock"],
  ["the reflection model", "ANTHROPIC_BASE_URL", { student: "ollama/mine" }, "anthropic"],
  ["a judge", "OPENAI_BASE_URL", { metric: { name: "judge", rubric: "Is it right?", model: OPENAI } }, "openai"],
])("another server for %s gives a new run, which asks it everything", async (_, variable, settings, provider) => {
  const respond = (request) =>
    request.spec.provider === "openai"
      ? JSON.stringify({ ...minimalValueFor(request.schema), reason: "It is." })
      : scriptedModels(request);
  const harness = memoryHarness({ settings: { ...SMALL, ...settings }, respond });
  async function runAt(address) {
    const { serverOf } = connectModels({ env: { [variable]: address } });
    harness.requests.length = 0;
    const { runId, status } = await harness.run({ ports: { models: { ...harness.ports.models, serverOf } } });
    return { runId, status, calls: harness.requests.filter(({ spec }) => spec.provider === provider).length };
  }
  const stub = await runAt("http://127.0.0.1:1");
  const real = await runAt(undefined);
  expect(stub.calls).toBeGreaterThan(0);
  expect(real).toMatchObject({ status: "completed", calls: stub.calls });
  expect(real.runId).not.toBe(stub.runId);
  expect(await runAt("http://127.0.0.1:1")).toEqual({ ...stub, calls: 0 });
  expect(await runAt(undefined)).toEqual({ ...real, calls: 0 });
});

test("a run, an evaluation and a comparison of Claude each give the results of the server that is set", async () => {
  const stub = await laptopHarness({
    settings: SMALL,
    respond: (request) => (isReflection(request) ? scriptedModels(request) : "red"),
  });
  const real = await laptopHarness();
  async function resultsOn({ env }) {
    const options = { home: stub.home, env };
    const { candidates } = await optimize(stub.folder, options);
    const { results } = await evaluate(stub.folder, options);
    const { comparisonId } = await compare(stub.folder, { ...options, optimizers: ["espo"], seeds: 1 });
    return { scores: [candidates[0].validationScore, results[0].score], comparisonId };
  }
  const [onStub, onReal] = [await resultsOn(stub.server), await resultsOn(real.server)];
  expect([onStub.scores, onReal.scores]).toEqual([
    [0.375, 0.375],
    [0.25, 0.25],
  ]);
  expect(onReal.comparisonId).not.toBe(onStub.comparisonId);
  expect(await resultsOn(real.server)).toEqual(onReal);
});

test("an interrupted run resumes only on its own server, and a run that failed its preflight on any", async () => {
  const task = await laptopHarness({ settings: SMALL });
  const other = await laptopHarness();
  const { runId } = await task.run({ env: { ANTHROPIC_BASE_URL: "not an address" } });
  task.script.respond = (request) => (textOf(request).startsWith("test") ? { status: 401 } : scriptedModels(request));
  expect(await task.run()).toMatchObject({ runId, status: "failed" });

  const elsewhere = await task.run({ env: other.server.env });
  expect(elsewhere.runId).not.toBe(runId);
  task.script.respond = scriptedModels;
  const resumed = await task.run();
  expect(resumed).toMatchObject({ runId, status: "completed", usage: { studentCalls: elsewhere.usage.studentCalls } });
});

test("a batch's replies are reused on their own server alone", async () => {
  const { clock, ports, run } = memoryHarness({ settings: { ...SMALL, batch: true } });
  const [stub, real] = [await batchServers(ports.now), await batchServers(ports.now)];
  async function trainingCallsOn({ server, models }, maxCostUsd) {
    server.requests.length = 0;
    await run({ overrides: { maxCostUsd }, ports: { models }, invokeState: skippingWaits(clock) });
    return server.requests.filter((request) => textOf(request).startsWith("train")).length;
  }
  const calls = await trainingCallsOn(stub, 5);
  expect(calls).toBeGreaterThan(0);
  expect([await trainingCallsOn(stub, 6), await trainingCallsOn(real, 7)]).toEqual([0, calls]);
});

test("a reply that names no server is reused only by a run of release 0.1.0", async () => {
  const { ports, folder } = memoryHarness({ settings: SMALL });
  const { snapshot } = await planRun(undefined, await loadTask(folder));
  const request = { spec: snapshot.task.student, messages: [], sample: 0 };
  const stored = { reply: { text: "red" }, at: ports.now() };
  await ports.records.put(sharedReplyKey(requestKey(request)), stored);
  const withServer = { ...ports, models: connectModels({ env: {} }) };
  const find = (runId, snapshot) =>
    findReply({ ports: withServer, ref: { runId }, snapshot }, { key: requestKey(request), spec: request.spec }, 1000);
  expect(await find("new", snapshot)).toBeUndefined();
  expect(await find("old", omit(snapshot, ["knowsServers"]))).toEqual(stored);
});

test("a stack that is deployed with another server starts a new run, and the earlier run refuses it", async () => {
  const harness = intakeHarness();
  const deployWith = (OPENAI_BASE_URL) =>
    Object.assign(harness.ports.models, { serverOf: connectModels({ env: { OPENAI_BASE_URL } }).serverOf });
  const files = taskFiles({ ...SMALL, student: { ...OPENAI, price: { input: 1, output: 1 } } });
  deployWith("http://127.0.0.1:1");
  const first = (await harness.submit(files)).output;
  await harness.execute(harness.runs[0]);
  expect((await harness.submit(files)).output).toEqual(first);
  deployWith("http://127.0.0.1:2");
  expect((await harness.submit(files)).output.runId).not.toBe(first.runId);
  await expect(harness.runHandler("Preflight", harness.runs[0].input)).rejects.toThrow("server has changed");
});
