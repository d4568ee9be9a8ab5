import { expect, test } from "vitest";
import { runIntakeState } from "../../../src/aws/intake/index.ts";
import { readMonth } from "../../../src/budget/month.ts";
import { intakeHarness } from "../../support/intake-harness.ts";
import { taskFiles } from "../../support/scripted-task.ts";

test("changes during a run become one run afterwards, and wait without downloading again", async () => {
  const harness = intakeHarness();
  await harness.sync();
  await harness.sync({ "prompt.md": "Second." });
  await harness.sync({ "prompt.md": "Third." });
  const downloads = harness.bucket.downloads.length;
  await harness.advanceSeconds(3600);
  expect([harness.runs.length, harness.bucket.downloads.length]).toEqual([1, downloads]);

  await harness.complete(harness.runs[0]);
  await harness.advanceSeconds(300);
  expect(harness.runs).toHaveLength(2);
  expect((await harness.snapshotOf(harness.runs[1])).task.prompt).toBe("Third.");
});

test("a waiting change takes over from an execution whose status event was lost", async () => {
  const harness = intakeHarness();
  await harness.sync();
  await harness.sync({ "prompt.md": "Second." });
  await harness.end(harness.runs[0], "TIMED_OUT", { lost: true });
  await harness.advanceSeconds();
  expect(await harness.recordOf(harness.runs[0])).toMatchObject({ status: "failed", error: { name: "TimedOut" } });
  expect(harness.notices.topic).toMatchObject([{ status: "failed", attempt: harness.runs[0].name }]);
  expect(harness.runs).toHaveLength(2);
});

test("a finished task uploaded unchanged starts nothing", async () => {
  const harness = intakeHarness();
  await harness.sync();
  await harness.complete(harness.runs[0]);
  await harness.sync();
  expect([harness.runs.length, harness.notices.topic.length]).toEqual([1, 1]);
});

test("a late duplicate does not restart a stopped run", async () => {
  const harness = intakeHarness();
  const [event] = await harness.sync();
  await harness.end(harness.runs[0], "ABORTED");
  await harness.advanceSeconds();
  harness.send(event);
  await harness.advanceSeconds();
  expect(harness.runs).toHaveLength(1);
});

test.each([
  ["uploading a file again", (harness) => harness.sync({ "espo.yaml": taskFiles()["espo.yaml"] })],
  ["submitting", (harness) => harness.submit()],
  ["asking for the folder", (harness) => harness.send({ folder: "tasks/routing/" })],
])("%s resumes a failed run under a new execution name", async (_how, again) => {
  const harness = intakeHarness();
  await harness.sync();
  await harness.end(harness.runs[0], "FAILED");
  await harness.advanceSeconds();
  await again(harness);
  await harness.advanceSeconds();
  const [first, second] = harness.runs;
  expect(second.input).toEqual({ runId: first.input.runId, attempt: second.name });
  const record = await harness.recordOf(second);
  expect([record.status, record.attempt, record.error]).toEqual(["running", second.name, undefined]);
});

test("an admission that runs again after its run has failed starts and reserves nothing", async () => {
  const harness = intakeHarness();
  await harness.sync();
  await harness.end(harness.runs[0], "FAILED");
  await runIntakeState(harness.intakeEvents.at(-1), harness.ports);
  expect([harness.runs.length, (await harness.recordOf(harness.runs[0])).status]).toEqual([1, "failed"]);
  expect(await harness.ports.records.query("open")).toEqual([]);
});

test("an admission that fails at any write is completed by its retry", async () => {
  for (let failing = 0, reached = true; reached; failing++) {
    const harness = intakeHarness();
    const { put } = harness.ports.records;
    let writes = 0;
    reached = false;
    harness.ports.records = {
      ...harness.ports.records,
      async put(...request) {
        const written = await put(...(request as Parameters<typeof put>));
        if (writes++ !== failing) return written;
        reached = true;
        throw new Error("The response was lost.");
      },
    };
    harness.send(harness.put("tasks/routing/", taskFiles())[0]);
    await harness.advanceSeconds();
    expect([harness.runs.length, harness.intakes[0].status]).toEqual([1, "SUCCEEDED"]);
    expect(Object.values((await readMonth(harness.ports.records, harness.clock.now)).shares)).toMatchObject([
      { heldUsd: 5 },
    ]);
  }
});

test("the sweep unlocks a task whose execution was never started", async () => {
  const harness = intakeHarness();
  const { start } = harness.ports.runs;
  harness.ports.runs.start = () => Promise.reject(new Error("Throttled"));
  await harness.sync();
  harness.ports.runs.start = start;
  await harness.sweep();
  expect(await harness.ports.records.query("open")).toHaveLength(1);
  await harness.advanceSeconds(900);
  await harness.sweep();
  expect(harness.notices.topic.map(({ error }) => error)).toEqual(["IntakeFailed", "NotStarted"]);
  await harness.sync();
  expect(harness.runs).toHaveLength(1);
});

test.each([
  ["FAILED", 1],
  ["ABORTED", 0],
])("when the execution that watches a folder ends as %s, the sweep leads to %i run(s)", async (status, runs) => {
  const harness = intakeHarness();
  harness.hooks.runIntakeState = (event, ports) =>
    event.execution === "intake-0" && event.handler !== "Register"
      ? Promise.reject(new Error())
      : runIntakeState(event, ports);
  const watcher = harness.send(harness.put("tasks/routing/", taskFiles())[0]);
  await harness.advanceSeconds();
  watcher.status = status;
  await harness.sweep();
  await harness.advanceSeconds();
  expect(harness.runs).toHaveLength(runs);
  expect(await harness.ports.records.query("open", "watch#")).toEqual([]);
});
