/** The real-model benchmark's plumbing, with gepa itself and scripted models. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { runBenchmark } from "../../bench/real/benchmark.ts";
import { optionsIn } from "../../bench/real/options.ts";
import { startUpstream } from "../bench/upstream.ts";
import { isDiagnosis, isProposal, scratchFolder, scriptedDiagnosis, textOf } from "../support/scripted-task.ts";

const INTENTS = ["early", "late"];
const bankingFile = (part) =>
  ["text,category", ...range(10_010).map((n) => `Message ${n} of ${part},${INTENTS[n % 2]}`), ""].join("\n");
const [OURS, THEIRS] = ["Use the number.", "Look at whether the message's number is even."];

/** Our prompt gets every row right, gepa's gets the even ones, and the starting prompt runs on past its limit. */
function respond(request) {
  if (isDiagnosis(request)) return { text: scriptedDiagnosis(request) };
  if (isProposal(request)) return { text: JSON.stringify({ prompt: OURS }) };
  if (!request.system) return { text: `Here it is:\n\`\`\`\n${THEIRS}\n\`\`\`` };
  if (request.system === OURS) return { text: INTENTS[Number(/\d+/.exec(textOf(request))[0]) % 2] };
  return request.system === THEIRS ? { text: "early" } : { text: "Well now,", stop: "cut-off" };
}

async function setUp() {
  const upstream = await startUpstream();
  upstream.files = { "train.csv": bankingFile("train"), "test.csv": bankingFile("test") };
  const out = scratchFolder();
  const options = optionsIn([
    ...["--student", "ollama/small", "--reflection", "ollama/large", "--tasks", "banking", "--seeds", "2"],
    ...["--rows", "12,8,20", "--optimizer", "{ name: espo, rounds: 0 }", "--mirror", upstream.url, "--out", out],
  ]);
  const requests = [];
  const models = {
    preflight: async () => [],
    async send(request) {
      requests.push(request);
      const tokens = { input: 7, cacheRead: 3, cacheWrite: 0, output: 2 };
      return { stop: "complete", tokens, latencyMs: 1, ...respond(request) };
    },
  };
  const run = (arena = {}) =>
    runBenchmark(options, { models, signal: new AbortController().signal, say() {}, ...arena });
  return { run, models, requests, read: (file) => readFileSync(join(out, file), "utf8") };
}

test("both sides search at equal calls, and their winners are scored on the same test rows", async () => {
  const { run, read, requests } = await setUp();
  const tables = await run();
  const [{ start, seeds }] = JSON.parse(read("results.json"));
  const evenRows = read("tasks/banking/test.jsonl").match(/"early"/g).length;

  expect(start).toMatchObject({ scores: Array(20).fill(0), cutOff: 20 });
  for (const { ours, gepa } of seeds) {
    // Twelve training rows, and two prompts on eight validation rows.
    expect(ours).toMatchObject({ prompt: OURS, student: { calls: 28, inputTokens: 280, outputTokens: 56 } });
    expect(gepa.prompt).toBe(THEIRS);
    expect(gepa.student.calls).toBeGreaterThanOrEqual(28);
    expect(gepa.student.calls).toBeLessThan(28 + 3 + 3 + 8);
  }
  expect(tables).toContain("| espo | 100.0% (100.0% / 100.0%) | 15 (15 / 15) |");
  expect(tables).toContain(`| gepa | ${5 * evenRows}.0% (`);
  expect(tables).toContain(`espo less gepa, in points: +${100 - 5 * evenRows}.0 (`);
  expect(tables).toContain("Its prompt is 33% as long.");
  expect(read("results.svg").match(/<circle/g)).toHaveLength(1 + seeds.length);

  const reflections = requests.filter(({ spec }) => spec.model === "large");
  expect(reflections.filter((request) => textOf(request).includes("of test"))).toEqual([]);
  const gepasFirst = textOf(reflections.find(({ schema }) => !schema));
  expect(gepasFirst).toMatch(/cut off at the token limit\. Expected: (early|late)/);
});

test("a benchmark that failed resumes, sends no request twice, and ends as an unbroken one does", async () => {
  const unbroken = await setUp();
  await unbroken.run();

  const { run, read, models, requests } = await setUp();
  const down = (request) => request.system === THEIRS;
  const send = (request) => (down(request) ? Promise.reject(new Error("The server is down.")) : models.send(request));
  await expect(run({ models: { ...models, send } })).rejects.toThrow("The server is down.");
  await run();

  expect(read("results.json")).toBe(unbroken.read("results.json"));
  expect(requests).toHaveLength(unbroken.requests.length);
});
