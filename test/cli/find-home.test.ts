import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, realpathSync, renameSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterEach, expect, test, vi } from "vitest";
import { backendOfRequest, listCommand, nextCommand } from "../../cli/commands/manual.ts";
import { homeOfName } from "../../cli/find-home.ts";
import { evaluate, getPrompt, optimize } from "../../cli/index.ts";
import { withBackends } from "../../cli/open-backend.ts";
import { laptopHarness } from "../support/laptop-run.ts";
import { reviewsFiles, SMALL } from "../support/other-task.ts";
import { scratchFolder, taskFiles, writeFiles } from "../support/scripted-task.ts";
import { captured } from "./commands/output.ts";

const CLI = ["--import", pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href, resolve("cli/main.ts")];
const OLD_STORE = resolve("test/fixtures/store-format-1");
const START = process.cwd();

afterEach(() => {
  process.chdir(START);
  vi.unstubAllEnvs();
});

async function harness(settings = {}) {
  const { server } = await laptopHarness();
  const root = realpathSync(scratchFolder());
  const path = (folder) => join(root, folder);
  writeFiles(path("project/task"), taskFiles({ ...SMALL, promote: "auto", ...settings }));
  const cd = (folder) => {
    mkdirSync(path(folder), { recursive: true });
    process.chdir(path(folder));
  };
  const runFrom = (folder, options = {}, task = "project/task") => {
    cd(folder);
    return optimize(path(task), { env: server.env, ...options });
  };
  return { path, cd, runFrom, env: server.env };
}

test.each([
  ["project", "elsewhere"],
  ["project", "project/task"],
  ["project/task", "project"],
  ["elsewhere", "project"],
])("a task that first ran from %s has the same looks and current version from %s", async (first, second) => {
  const { path, cd, runFrom, env } = await harness();
  expect(await runFrom(first)).toMatchObject({ comparison: { look: 1 }, promotion: { current: 2 } });
  expect(existsSync(path(`${first}/.espo/prompts/routing/current.json`))).toBe(true);

  cd(second);
  expect((await evaluate(path("project/task"), { env })).notes.join()).toContain("Version 2, which applications read");
  expect(await runFrom(second, { seed: 1 })).toMatchObject({ comparison: { look: 2 }, promotion: { version: 3 } });
  const fromSecond = await getPrompt("routing");
  cd(`${first}/app`);
  expect(await getPrompt("routing")).toEqual(fromSecond);
});

test.each([
  ["the task", "project/task", "moved", "moved", "project/.espo"],
  ["the whole project", "project", "moved", "moved/task", "moved/.espo"],
])("the history is found after a move of %s", async (_, from, to, task, home) => {
  const { path, cd, runFrom } = await harness();
  await runFrom("project");
  cd("elsewhere");
  renameSync(path(from), path(to));
  expect((await runFrom("elsewhere", { seed: 1 }, task)).comparison.look).toBe(2);
  expect(homeOfName("routing")).toBe(path(home));
});

test("a store of release 0.1.0, which has no links, is found from inside the task's folder", async () => {
  const { path, runFrom } = await harness();
  cpSync(join(OLD_STORE, "home"), path("old/.espo"), { recursive: true });
  cpSync(join(OLD_STORE, "task"), path("old/task"), { recursive: true });
  expect(await runFrom("old/task", { seed: 1 }, "old/task")).toMatchObject({ comparison: { look: 2 } });
});

test("a run is refused where the task's name means another history", async () => {
  const { path, runFrom } = await harness();
  writeFiles(path("reviews/task"), reviewsFiles());
  await runFrom("project");
  await runFrom("reviews", {}, "reviews/task");
  await expect(runFrom("project", {}, "reviews/task")).rejects.toThrow("Set ESPO_HOME to the one to use.");
  expect(homeOfName("routing")).toBe(path("project/.espo"));
});

test("ESPO_HOME is used as it is, and a deleted store starts a new history", async () => {
  const { path, runFrom } = await harness();
  await runFrom("project");
  vi.stubEnv("ESPO_HOME", path("chosen"));
  expect((await runFrom("elsewhere", { seed: 1 })).promotion.version).toBe(2);
  expect([homeOfName("routing"), existsSync(path("elsewhere/.espo"))]).toEqual([path("chosen"), false]);

  vi.unstubAllEnvs();
  rmSync(path("project/.espo"), { recursive: true });
  expect((await runFrom("elsewhere", { seed: 1 })).comparison.look).toBe(1);
  expect(homeOfName("routing")).toBe(path("elsewhere/.espo"));
});

test("commands that take a name or a run id work in a folder whose tasks are in two stores", async () => {
  const { path, runFrom } = await harness();
  writeFiles(path("elsewhere/reviews"), reviewsFiles({ name: "reviews" }));
  await runFrom("elsewhere", {}, "elsewhere/reviews");
  const { runId } = await runFrom("project");
  await runFrom("elsewhere");
  const espo = async (...args) =>
    JSON.parse((await promisify(execFile)(process.execPath, [...CLI, ...args, "--json"])).stdout);

  expect((await espo("runs")).runs.map(({ name }) => name)).toEqual(["routing", "reviews"]);
  expect(await espo("show", runId.slice(0, 6))).toMatchObject({ runId, verdict: "better" });
  expect(await espo("prompt", "rollback", "routing")).toMatchObject({
    current: 1,
    location: path("project/.espo/prompts/routing/current.json"),
  });
});

test("espo manual finds the requests of a run that uses another folder's store", async () => {
  const { path, runFrom } = await harness();
  await runFrom("project");
  const stop = new AbortController();
  const running = runFrom("elsewhere", { reflection: "manual/chat", signal: stop.signal }).catch(() => {});
  const { request } = (await captured(() => nextCommand({ wait: true, json: true }))).json();
  await withBackends({}, async (backends) => {
    const { requests } = (await captured(() => listCommand(backends, { json: true }))).json();
    expect(requests.map(({ id }) => id)).toContain(request.id);
    expect((await backendOfRequest(backends, request.id)).home).toBe(path("project/.espo"));
  });
  stop.abort();
  await running;
});
