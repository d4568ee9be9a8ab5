import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { planUpload } from "../../../cli/cloud/upload.ts";
import { listCommand, nextCommand, replyCommand } from "../../../cli/commands/manual.ts";
import { compare, InputError } from "../../../cli/index.ts";
import { listRequests } from "../../../cli/manual/requests.ts";
import { withBackend } from "../../../cli/open-backend.ts";
import { loadTask } from "../../../src/task-file/load-task.ts";
import { startCli } from "../../support/cli-process.ts";
import { laptopHarness } from "../../support/laptop-run.ts";
import { scratchFolder, scriptedModels, taskFiles, writeFiles } from "../../support/scripted-task.ts";
import { captured } from "../commands/output.ts";

const SETTINGS = { train: 8, validation: 8, test: 40, optimizer: { rounds: 0 }, reflection: "manual/chat" };
/** With one call at a time, the diagnosis is the only request that waits at first. */
const ONE_REQUEST = { concurrency: 1 };

/** Answers from the request's text alone, as a chat would. */
function chatReply(text) {
  const schema = JSON.parse(text.trim().split("\n").at(-1));
  return `Here you are:\n\`\`\`json\n${scriptedModels({ messages: [{ content: text }], schema })}\n\`\`\`\n`;
}

async function manualHarness(settings = {}) {
  const harness = await laptopHarness({ settings: { ...SETTINGS, ...settings } });
  const { home } = harness;
  const espo = async (command, ...args) =>
    (await captured(() => withBackend({ home }, (backend) => command(backend, ...args, { json: true, home })))).json();
  const list = async () => (await espo(listCommand)).requests;
  const reply = (id, text) => espo(replyCommand, id, join(scratchFolder({ "reply.txt": text }), "reply.txt"));
  const answer = ({ id, file }) => reply(id, chatReply(readFileSync(file, "utf8")));
  const waitFor = (count) =>
    vi.waitUntil(async () => list().then((requests) => requests.length >= count && requests), { timeout: 60_000 });

  /** Answers every request until `work` ends. */
  async function answering(work) {
    const answered = [];
    let ended = false;
    const outcome = work.finally(() => (ended = true));
    outcome.catch(() => {});
    while (!ended) {
      for (const request of await list()) answered.push((await answer(request)).id);
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
    return { result: await outcome, answered };
  }

  /** Stops a run once `count` requests are waiting. The diagnosis comes alone, so it is answered if more are wanted. */
  async function interruptAt(count) {
    const controller = new AbortController();
    const running = harness.run({ signal: controller.signal });
    await waitFor(1);
    if (count > 1) await answer((await list())[0]);
    await waitFor(count);
    controller.abort();
    return { result: await running, requests: await list() };
  }
  const stored = () => withBackend({ home }, ({ stores }) => listRequests(stores));
  return { ...harness, list, reply, answer, waitFor, answering, interruptAt, stored };
}

describe("a run with a manual/ reflection model", () => {
  test("finds a better prompt from the replies, pays for the student alone, and leaves no request behind", async () => {
    const harness = await manualHarness();
    const { result, answered } = await harness.answering(harness.run());
    expect(result).toMatchObject({ verdict: "better", reflection: "manual/chat" });
    expect(result.usage).toMatchObject({ reflectionCalls: answered.length, unconfirmedCalls: 0 });
    expect(result.usage.costUsd).toBeCloseTo(await harness.billedUsd(), 8);
    expect(harness.reflectionRequests()).toEqual([]);
    expect([await harness.stored(), readdirSync(join(harness.home, "requests/routing"))]).toEqual([[], []]);
  });

  test("takes replies while it is stopped, and asks for none of them again", async () => {
    const harness = await manualHarness();
    const { result: stopped, requests } = await harness.interruptAt(2);
    expect(stopped).toMatchObject({ status: "stopped", usage: { reflectionCalls: 1, unconfirmedCalls: 0 } });
    expect(statSync(requests[0].file).mode & 0o077).toBe(0);
    for (const request of requests.slice(1)) expect(await harness.answer(request)).toMatchObject({ running: false });

    const { result, answered } = await harness.answering(harness.run());
    const ids = requests.map(({ id }) => id);
    expect(answered.filter((id) => ids.includes(id))).toEqual(ids.slice(0, 1));
    const unbroken = await manualHarness();
    expect(result.candidates).toEqual((await unbroken.answering(unbroken.run())).result.candidates);
  });

  test("goes on waiting after a bad reply, and takes no second reply", async () => {
    const harness = await manualHarness(ONE_REQUEST);
    const [request] = (await harness.interruptAt(1)).requests;
    await expect(harness.reply(request.id, '{"prompt": "Route it."}')).rejects.toThrow('lacks the field "patterns"');
    await expect(harness.reply(request.id, readFileSync(request.file, "utf8"))).rejects.toThrow(InputError);
    await expect(harness.reply("12345678", "{}")).rejects.toThrow("No waiting request");
    expect(await harness.list()).toEqual([request]);

    const text = chatReply(readFileSync(request.file, "utf8"));
    expect(await harness.reply(request.id.toUpperCase(), text)).toMatchObject({ id: request.id, waiting: 0 });
    await expect(harness.reply(request.id, text)).rejects.toThrow("No waiting request");
  });

  test("drops its waiting requests when the task runs with another model", async () => {
    const harness = await manualHarness();
    const [request] = (await harness.interruptAt(1)).requests;
    await harness.run({ overrides: { reflection: "anthropic/claude-sonnet-5-6" } });
    expect([await harness.list(), existsSync(request.file)]).toEqual([[], false]);
  });

  test("can be answered by a shell loop, also after its process is killed", async () => {
    const harness = await manualHarness({ ...ONE_REQUEST, optimizer: { rounds: 0, strategies: 1 } });
    const espo = (...args) => startCli(harness, ...args);
    const killed = espo("run", harness.folder);
    await killed.says("espo manual reply");
    const [{ runId }] = JSON.parse((await espo("runs", "--json").ended).stdout).runs;
    expect((await espo("show", runId).ended).stdout).toContain("your reply to 1 request");
    killed.child.kill("SIGKILL");
    await killed.ended;

    const run = espo("run", harness.folder, "--json");
    await run.says("espo manual reply");
    let replies = 0;
    for (; ; replies++) {
      const { code, stdout } = await espo("manual", "next", "--wait", "--json").ended;
      const { request } = JSON.parse(stdout);
      expect(code).toBe(request ? 0 : 3);
      if (!request) break;
      const reply = espo("manual", "reply", request.id);
      reply.child.stdin.end(chatReply(request.text));
      expect((await reply.ended).code).toBe(0);
    }
    expect(replies).toBeGreaterThan(1);
    expect(JSON.parse((await run.ended).stdout)).toMatchObject({
      status: "completed",
      usage: { reflectionCalls: replies },
    });
  });
});

test("next prints only the request to stdout", async () => {
  const harness = await manualHarness(ONE_REQUEST);
  expect(await captured(() => nextCommand({ home: harness.home }))).toMatchObject({ code: 3, stdout: "" });
  const [{ id, file }] = (await harness.interruptAt(1)).requests;
  expect(await captured(() => nextCommand({ home: harness.home }))).toMatchObject({
    code: 0,
    stdout: readFileSync(file, "utf8"),
    stderr: expect.stringContaining(`espo manual reply ${id}`),
  });
});

test("a stopped task's request is shown by name, but never to a script that waits", async () => {
  const harness = await manualHarness(ONE_REQUEST);
  const [{ id }] = (await harness.interruptAt(1)).requests;
  const next = async (options) =>
    (await captured(() => nextCommand({ home: harness.home, json: true, ...options }))).json();
  expect(await next({ task: "routing" })).toMatchObject({ request: { id } });
  expect(await next({ task: "other" })).toEqual({ request: null });
  expect(await next({ wait: true })).toEqual({ request: null });
});

test("a comparison takes manual replies too", async () => {
  const harness = await manualHarness({ test: 8 });
  const options = { home: harness.home, env: harness.server.env, optimizers: ["espo"], seeds: 1 };
  const { result, answered } = await harness.answering(compare(harness.folder, options));
  expect(answered.length).toBeGreaterThan(1);
  expect(result.optimizers[0].runs[0].alone.reflectionCalls).toBe(answered.length);
  expect(result.optimizers).toHaveLength(1);
  expect([harness.reflectionRequests(), await harness.stored()]).toEqual([[], []]);
});

test.each([
  [{ student: "manual/chat" }, "can only be the reflection model"],
  [{ metric: { name: "judge", rubric: "rubric.md" } }, 'A judge needs its own "model"'],
  [{ reflection: { model: "manual/chat", temperature: 1 } }, '"temperature" has no effect'],
])("a task with %j is rejected", async (settings, words) => {
  const folder = scratchFolder(taskFiles({ ...SETTINGS, ...settings }));
  writeFiles(folder, { "rubric.md": "Pass a reply that names the right queue." });
  await expect(loadTask(folder)).rejects.toThrow(words);
});

test("the cloud rejects the task before anything is uploaded", async () => {
  await expect(planUpload(scratchFolder(taskFiles(SETTINGS)), {})).rejects.toThrow("cannot run in the cloud");
});
