import { expect, test } from "vitest";
import { stopCommand } from "../../cli/commands/stop.ts";
import { runOnLaptop } from "../../cli/laptop.ts";
import { laptopBackend } from "../../cli/laptop-backend.ts";
import { readMonth } from "../../src/budget/month.ts";
import { findRun, statusKey } from "../../src/run/status.ts";
import { runState, stateEvent } from "../../src/states/index.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { captured } from "../cli/commands/output.ts";
import { intakeHarness } from "../support/intake-harness.ts";
import { memoryHarness } from "../support/memory-run.ts";
import { scratchFolder, taskFiles } from "../support/scripted-task.ts";
import { batchServers, HOUR_MS, SMALL } from "./harness.ts";

const FILES = taskFiles({ ...SMALL, batch: true });

async function waitingInCloud() {
  const harness = intakeHarness();
  const { api, models } = await batchServers(harness.ports.now);
  api.script.takesMs = HOUR_MS;
  const { records, files, now } = harness.ports;
  const ports = { ...memoryHarness().ports, records, files, now, models };
  const invokeState = (event) => runState(stateEvent.parse(event), ports);
  Object.assign(harness.ports, { cancelBatch: (state) => invokeState({ handler: "CancelBatch", state }) });
  await harness.submit(FILES);
  const [run] = harness.runs;
  await harness.runHandler("Start", run.input);
  await invokeState({ handler: "Batch", evaluation: "trainErrors", state: run.input });
  async function month() {
    const { spentUsd, shares } = await readMonth(records, now());
    return { spentUsd, heldUsd: shares[run.input.runId]?.heldUsd ?? 0 };
  }
  return { harness, api, run, month };
}

test.each(["event", "sweep"])(
  "an abort that arrives by the %s cancels the batch, and pays for its answers",
  async (route) => {
    const { harness, api, run, month } = await waitingInCloud();
    await harness.end(run, "ABORTED", { lost: route === "sweep" });
    if (route === "sweep") await harness.sweep();

    expect(api.batches).toMatchObject([{ cancelled: true }]);
    const { status, costUsd } = await harness.recordOf(run);
    expect(status).toBe("stopped");
    expect(costUsd).toBeGreaterThan(0);
    expect(await month()).toEqual({ spentUsd: expect.closeTo(costUsd, 7), heldUsd: 0 });
  },
);

test("a timed-out run's batch continues, and its cost stays reserved from the month until the sweep fetches it", async () => {
  const { harness, api, run, month } = await waitingInCloud();
  await harness.end(run, "TIMED_OUT");
  await harness.sweep();
  const { heldUsd } = await month();
  expect(heldUsd).toBeGreaterThan((8 * 4096 * 0.5) / 2e6);

  harness.clock.now += 2 * HOUR_MS;
  await harness.sweep();
  expect(api.batches).toMatchObject([{ cancelled: false }]);
  const { costUsd } = await harness.recordOf(run);
  expect(costUsd).toBeGreaterThan(0);
  expect(await month()).toEqual({ spentUsd: expect.closeTo(costUsd, 7), heldUsd: 0 });
});

test("espo stop --cloud names the batch that a failed run left", async () => {
  const { harness, run } = await waitingInCloud();
  await harness.end(run, "TIMED_OUT");
  const backend = { stores: harness.ports, isLive: async () => false };
  const { stdout } = await captured(() => stopCommand(backend, run.input.runId, {}));
  expect(stdout).toContain("Its batch msgbatch_0 may still be running");
});

test.each([
  ["was killed", "running", "stopped"],
  ["had failed", "failed", "failed"],
])("espo stop cancels the batch of a run that %s", async (_, status, ending) => {
  const { api, env, models } = await batchServers(Date.now);
  api.script.takesMs = HOUR_MS;
  const home = scratchFolder();
  async function invokeState(event, ports) {
    const output = await runState(event, ports);
    if (event.handler === "Batch") throw new Error("Killed.");
    return output;
  }
  const { runId } = await runOnLaptop(await loadTask(scratchFolder(FILES)), { home, models, invokeState });
  const backend = laptopBackend(home, env);
  const { records } = backend.stores;
  await records.put(statusKey(runId), { ...(await findRun(records, runId)), status });

  await captured(() => stopCommand(backend, runId, {}));
  const run = await findRun(records, runId);
  backend.close();
  expect(api.batches).toMatchObject([{ cancelled: true }]);
  expect(run.status).toBe(ending);
  expect(run.costUsd).toBeGreaterThan(0);
});
