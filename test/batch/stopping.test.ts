import { expect, test } from "vitest";
import { stopCommand } from "../../cli/commands/stop.ts";
import { runOnLaptop } from "../../cli/laptop.ts";
import { laptopPlace } from "../../cli/laptop-backend.ts";
import { readMonth } from "../../src/budget/month.ts";
import { findRun, statusKey } from "../../src/run/status.ts";
import { runStep, stepEvent } from "../../src/states/index.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { captured } from "../cli/commands/output.ts";
import { intakeWorld } from "../support/intake-harness.ts";
import { memoryWorld } from "../support/memory-run.ts";
import { scratchFolder, taskFiles } from "../support/scripted-task.ts";
import { batchServers, HOUR_MS, SMALL } from "./harness.ts";

const FILES = taskFiles({ ...SMALL, batch: true });

async function waitingInCloud() {
  const world = intakeWorld();
  const { api, models } = await batchServers(world.ports.now);
  api.script.takesMs = HOUR_MS;
  const { records, files, now } = world.ports;
  const ports = { ...memoryWorld().ports, records, files, now, models };
  const step = (event) => runStep(stepEvent.parse(event), ports);
  Object.assign(world.ports, { windUpBatch: (state) => step({ step: "WindUpBatch", state }) });
  await world.submit(FILES);
  const [run] = world.runs;
  await world.step("Start", run.input);
  await step({ step: "Batch", wave: "baseline", state: run.input });
  async function month() {
    const { spentUsd, shares } = await readMonth(records, now());
    return { spentUsd, heldUsd: shares[run.input.runId]?.heldUsd ?? 0 };
  }
  return { world, api, run, month };
}

test.each(["event", "sweep"])(
  "an abort that arrives by the %s cancels the batch, and pays for its answers",
  async (route) => {
    const { world, api, run, month } = await waitingInCloud();
    await world.end(run, "ABORTED", { lost: route === "sweep" });
    if (route === "sweep") await world.sweep();

    expect(api.batches).toMatchObject([{ cancelled: true }]);
    const { status, costUsd } = await world.recordOf(run);
    expect(status).toBe("stopped");
    expect(costUsd).toBeGreaterThan(0);
    expect(await month()).toEqual({ spentUsd: expect.closeTo(costUsd, 7), heldUsd: 0 });
  },
);

test("a timed-out run's batch goes on, held against the month until the sweep fetches it", async () => {
  const { world, api, run, month } = await waitingInCloud();
  await world.end(run, "TIMED_OUT");
  await world.sweep();
  const { heldUsd } = await month();
  expect(heldUsd).toBeGreaterThan((8 * 4096 * 0.5) / 2e6);

  world.clock.now += 2 * HOUR_MS;
  await world.sweep();
  expect(api.batches).toMatchObject([{ cancelled: false }]);
  const { costUsd } = await world.recordOf(run);
  expect(costUsd).toBeGreaterThan(0);
  expect(await month()).toEqual({ spentUsd: expect.closeTo(costUsd, 7), heldUsd: 0 });
});

test("espo stop --cloud names the batch that a failed run left", async () => {
  const { world, run } = await waitingInCloud();
  await world.end(run, "TIMED_OUT");
  const place = { stores: world.ports, isLive: async () => false };
  const { stdout } = await captured(() => stopCommand(place, run.input.runId, {}));
  expect(stdout).toContain("Its batch msgbatch_0 may still be running");
});

test.each([
  ["was killed", "running", "stopped"],
  ["had failed", "failed", "failed"],
])("espo stop cancels the batch of a run that %s", async (_, status, ending) => {
  const { api, env, models } = await batchServers(Date.now);
  api.script.takesMs = HOUR_MS;
  const home = scratchFolder();
  async function invokeStep(event, ports) {
    const output = await runStep(event, ports);
    if (event.step === "Batch") throw new Error("Killed.");
    return output;
  }
  const { runId } = await runOnLaptop(await loadTask(scratchFolder(FILES)), { home, models, invokeStep });
  const place = laptopPlace(home, env);
  const { records } = place.stores;
  await records.put(statusKey(runId), { ...(await findRun(records, runId)), status });

  await captured(() => stopCommand(place, runId, {}));
  const run = await findRun(records, runId);
  place.close();
  expect(api.batches).toMatchObject([{ cancelled: true }]);
  expect(run.status).toBe(ending);
  expect(run.costUsd).toBeGreaterThan(0);
});
