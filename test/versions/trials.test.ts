import { describe, expect, test } from "vitest";
import { freshStoreSentence } from "../../src/report/fresh-store.ts";
import { findSnapshot } from "../../src/run/snapshot.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { promoteVersion, readHistory } from "../../src/versions/user-actions.ts";
import { memoryHarness } from "../support/memory-run.ts";
import { nightlyHarness, scheduledTask } from "../support/nightly-harness.ts";
import { SMALL } from "../support/other-task.ts";
import { STARTING_PROMPT, scratchFolder, taskFiles, writeFiles } from "../support/scripted-task.ts";

const HAIKU = "anthropic/claude-haiku-5-5";
const SONNET = "anthropic/claude-sonnet-5-6";
const RETIRED = "anthropic/claude-sonnet-4-5";
const AUTO = { ...SMALL, promote: "auto" };
const TRIAL = { overrides: { student: SONNET } };

function harness(settings = {}) {
  const made = memoryHarness({ settings: { ...AUTO, ...settings } });
  return { ...made, current: async () => JSON.parse(await made.ports.files.read("prompts/routing/current.json")) };
}

test.each([
  [{}, { student: SONNET }, ["--student"]],
  [{ student: { model: HAIKU, maxTokens: 100 } }, { student: HAIKU }, ["--student"]],
  [{ student: { model: HAIKU, timeoutSeconds: 30 } }, { student: HAIKU }, undefined],
  [{ student: undefined }, { student: SONNET }, undefined],
  [{}, { optimizer: "few-shot" }, ["--optimizer"]],
  [{ optimizer: { name: "mipro" } }, { optimizer: "few-shot" }, undefined],
  [{ metric: { name: "judge", rubric: "Is it the right queue?" } }, { reflection: HAIKU }, ["--reflection"]],
  [{}, { reflection: HAIKU, optimizer: "gepa", seed: 3, maxCostUsd: 9 }, undefined],
])("with the settings %j, the flags %j make a trial of %j", async (settings, overrides, flags) => {
  expect((await loadTask(scratchFolder(taskFiles(settings)), { overrides })).trial?.flags).toEqual(flags);
});

describe("a trial", () => {
  test("that is the first run leaves the task file as version 1, and only proposes its own versions", async () => {
    const task = harness({ student: { model: HAIKU, maxTokens: 100 } });
    expect(await task.run(TRIAL)).toMatchObject({
      verdict: "better",
      promotion: { outcome: "proposed", version: 3, current: 1, held: "The run is a trial, because of --student." },
    });
    expect(await task.current()).toMatchObject({
      version: 1,
      student: HAIKU,
      studentOptions: { maxTokens: 100 },
      steps: [{ prompt: STARTING_PROMPT }],
    });
    const { versions } = await readHistory(task.ports.records, "routing");
    expect(versions.map(({ student, scores }) => [student, scores.length])).toEqual([
      [HAIKU, 0],
      [SONNET, 1],
      [SONNET, 1],
    ]);
    expect((await task.run()).promotion).toMatchObject({ outcome: "promoted", current: 4 });
  });

  test("promotes nothing, even with the current version's own student", async () => {
    const task = harness();
    await task.run(TRIAL);
    await promoteVersion(task.ports, "routing", 2, { at: "2026-01-01T00:00:00.000Z" });
    const again = await task.run({ overrides: { student: SONNET, seed: 1 } });
    expect(again).toMatchObject({ verdict: "better", promotion: { outcome: "proposed", current: 2 } });
  });

  test("is still one when it resumes a run that an edited task file began", async () => {
    const task = harness({ student: SONNET });
    const preflight = () => Promise.reject(new Error("No network."));
    await task.run({ ports: { models: { ...task.ports.models, preflight } } });
    writeFiles(task.folder, taskFiles(AUTO));
    await task.run(TRIAL);
    expect(await task.current()).toMatchObject({ version: 1, student: HAIKU });
  });

  test("of a replacement for a retired student needs a version 1, and leaves it current", async () => {
    const task = harness({ student: RETIRED });
    await expect(task.run(TRIAL)).rejects.toThrow('Correct "student" in espo.yaml.');
    writeFiles(task.folder, taskFiles(SMALL));
    await task.run();
    writeFiles(task.folder, taskFiles({ ...AUTO, student: RETIRED }));
    expect((await task.run(TRIAL)).promotion).toMatchObject({ outcome: "proposed", current: 1 });
  });

  test("on a stack does not give its student to version 1, or to that version's drift check", async () => {
    const stack = nightlyHarness();
    const files = scheduledTask({ test: 0, train: 16 });
    await stack.submit(files, { student: SONNET });
    await stack.execute(stack.runs[0]);
    expect(await stack.current()).toMatchObject({ version: 1, student: HAIKU });
    await stack.upload(files);
    await stack.runNightlyAfter(1);
    const { results, requests } = await stack.runNightlyAfter(8);
    expect(results).toMatchObject([{ kind: "drift-check" }]);
    expect([...new Set(requests.map(({ spec }) => spec.model))]).toEqual(["claude-haiku-5-5"]);
  });
});

test("a fresh store is stated until it holds a look, even if an earlier run failed in it", async () => {
  const task = harness({ promote: "manual" });
  const sentenceOf = async (seed) => {
    const { runId, comparison = null } = await task.run({ overrides: { seed } });
    return freshStoreSentence({ ...(await findSnapshot(task.ports.files, runId)), comparison });
  };
  const { respond } = task.script;
  task.script.respond = () => Promise.reject(new Error("Down."));
  expect(await sentenceOf(0)).toBeUndefined();
  task.script.respond = respond;
  expect(await sentenceOf(1)).toBe("This store has no earlier test of the task, so the count of looks starts at 1.");
  expect(await sentenceOf(2)).toBeUndefined();
});
