import { expect, test } from "vitest";
import { runIntakeStep } from "../../../src/aws/intake/index.ts";
import { readMonth } from "../../../src/budget/month.ts";
import { intakeWorld } from "../../support/intake-harness.ts";
import { taskFiles } from "../../support/scripted-task.ts";

test("changes during a run become one run afterwards, and wait without downloading again", async () => {
  const world = intakeWorld();
  await world.sync();
  await world.sync({ "prompt.md": "Second." });
  await world.sync({ "prompt.md": "Third." });
  const downloads = world.bucket.downloads.length;
  await world.pass(3600);
  expect([world.runs.length, world.bucket.downloads.length]).toEqual([1, downloads]);

  await world.complete(world.runs[0]);
  await world.pass(300);
  expect(world.runs).toHaveLength(2);
  expect((await world.snapshotOf(world.runs[1])).task.prompt).toBe("Third.");
});

test("a waiting change takes over from an execution whose status event was lost", async () => {
  const world = intakeWorld();
  await world.sync();
  await world.sync({ "prompt.md": "Second." });
  await world.end(world.runs[0], "TIMED_OUT", { lost: true });
  await world.pass();
  expect(await world.recordOf(world.runs[0])).toMatchObject({ status: "failed", error: { name: "TimedOut" } });
  expect(world.notices.topic).toMatchObject([{ status: "failed", attempt: world.runs[0].name }]);
  expect(world.runs).toHaveLength(2);
});

test("a finished task uploaded unchanged starts nothing", async () => {
  const world = intakeWorld();
  await world.sync();
  await world.complete(world.runs[0]);
  await world.sync();
  expect([world.runs.length, world.notices.topic.length]).toEqual([1, 1]);
});

test("a late duplicate does not restart a stopped run", async () => {
  const world = intakeWorld();
  const [event] = await world.sync();
  await world.end(world.runs[0], "ABORTED");
  await world.pass();
  world.send(event);
  await world.pass();
  expect(world.runs).toHaveLength(1);
});

test.each([
  ["uploading a file again", (world) => world.sync({ "espo.yaml": taskFiles()["espo.yaml"] })],
  ["submitting", (world) => world.submit()],
  ["asking for the folder", (world) => world.send({ folder: "tasks/routing/" })],
])("%s resumes a failed run under a new execution name", async (_how, again) => {
  const world = intakeWorld();
  await world.sync();
  await world.end(world.runs[0], "FAILED");
  await world.pass();
  await again(world);
  await world.pass();
  const [first, second] = world.runs;
  expect(second.input).toEqual({ runId: first.input.runId, attempt: second.name });
  const record = await world.recordOf(second);
  expect([record.status, record.attempt, record.error]).toEqual(["running", second.name, undefined]);
});

test("an admission that runs again after its run has failed starts and holds nothing", async () => {
  const world = intakeWorld();
  await world.sync();
  await world.end(world.runs[0], "FAILED");
  await runIntakeStep(world.steps.at(-1), world.ports);
  expect([world.runs.length, (await world.recordOf(world.runs[0])).status]).toEqual([1, "failed"]);
  expect(await world.ports.records.query("open")).toEqual([]);
});

test("an admission that fails at any write is completed by its retry", async () => {
  for (let failing = 0, reached = true; reached; failing++) {
    const world = intakeWorld();
    const { put } = world.ports.records;
    let writes = 0;
    reached = false;
    world.ports.records = {
      ...world.ports.records,
      async put(...request) {
        const written = await put(...(request as Parameters<typeof put>));
        if (writes++ !== failing) return written;
        reached = true;
        throw new Error("The response was lost.");
      },
    };
    world.send(world.put("tasks/routing/", taskFiles())[0]);
    await world.pass();
    expect([world.runs.length, world.intakes[0].status]).toEqual([1, "SUCCEEDED"]);
    expect(Object.values((await readMonth(world.ports.records, world.clock.now)).shares)).toMatchObject([
      { heldUsd: 5 },
    ]);
  }
});

test("the sweep frees a task whose execution was never started", async () => {
  const world = intakeWorld();
  const { start } = world.ports.runs;
  world.ports.runs.start = () => Promise.reject(new Error("Throttled"));
  await world.sync();
  world.ports.runs.start = start;
  await world.sweep();
  expect(await world.ports.records.query("open")).toHaveLength(1);
  await world.pass(900);
  await world.sweep();
  expect(world.notices.topic.map(({ error }) => error)).toEqual(["IntakeFailed", "NotStarted"]);
  await world.sync();
  expect(world.runs).toHaveLength(1);
});

test.each([
  ["FAILED", 1],
  ["ABORTED", 0],
])("after a watcher has %s, the sweep leads to %i run", async (status, runs) => {
  const world = intakeWorld();
  world.hooks.invoke = (event, ports) =>
    event.execution === "intake-0" && event.step !== "Register"
      ? Promise.reject(new Error())
      : runIntakeStep(event, ports);
  const watcher = world.send(world.put("tasks/routing/", taskFiles())[0]);
  await world.pass();
  watcher.status = status;
  await world.sweep();
  await world.pass();
  expect(world.runs).toHaveLength(runs);
  expect(await world.ports.records.query("open", "watch#")).toEqual([]);
});
