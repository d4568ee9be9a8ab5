import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { runsCommand } from "../../../cli/commands/runs.ts";
import { showCommand } from "../../../cli/commands/show.ts";
import { stopCommand } from "../../../cli/commands/stop.ts";
import { withBackend } from "../../../cli/open-backend.ts";
import { statusKey } from "../../../src/run/status.ts";
import { openLaptopStores } from "../../../src/store/laptop.ts";
import { acquireLaptopLock } from "../../../src/store/lock.ts";
import { laptopHarness } from "../../support/laptop-run.ts";
import { isReflection, scratchFolder, scriptedModels } from "../../support/scripted-task.ts";
import { captured } from "./output.ts";

const SMALL = { train: 8, validation: 8, test: 8, optimizer: { rounds: 0, strategies: 1, resamples: 2 } };
const ESPO = ["--import", "tsx", "cli/main.ts"];

const inHome =
  (command) =>
  (home, argument = undefined, options = {}) =>
    captured(() => withBackend({ home }, (backend) => command(backend, argument, options)));
const [runs, show, stop] = [runsCommand, showCommand, stopCommand].map(inHome);
const listed = async (home, name = undefined) => (await runs(home, name, { json: true })).json().runs;

async function homeWith(...records) {
  const home = scratchFolder();
  const stores = openLaptopStores(home);
  for (const [createdAt, record] of records.entries())
    await stores.records.put(statusKey(record.runId), { name: "routing", status: "completed", createdAt, ...record });
  stores.close();
  return home;
}

/** Starts `espo run` in another process. The run waits forever for its diagnosis. */
async function stalledRun() {
  const respond = (request) => (isReflection(request) ? new Promise(() => {}) : scriptedModels(request));
  const harness = await laptopHarness({ settings: SMALL, respond });
  const env = { ...process.env, ...harness.server.env, ESPO_HOME: harness.home };
  const child = spawn(process.execPath, [...ESPO, "run", harness.folder], { env, stdio: "ignore" });
  const exited = once(child, "exit");
  onTestFinished(() => void child.kill("SIGKILL"));
  await vi.waitFor(() => expect(harness.reflectionRequests()).not.toEqual([]), 100_000);
  const [{ runId }] = await listed(harness.home);
  return { harness, child, exited, runId };
}

describe("with no runs", () => {
  it("says so, and creates no home", async () => {
    const home = join(scratchFolder(), "home");
    expect((await runs(home)).stdout).toBe(`No runs in ${home}.\n`);
    await expect(show(home, "abc")).rejects.toMatchObject({ name: "InputError" });
    await expect(stop(home, "abc")).rejects.toThrow(/no such run.*--cloud/);
    expect(existsSync(home)).toBe(false);
  });

  it("rejects a cloud flag without --cloud", async () => {
    const ran = promisify(execFile)(process.execPath, [...ESPO, "run", "task", "--detach"]);
    await expect(ran).rejects.toMatchObject({ code: 2, stderr: expect.stringContaining("Add --cloud") });
  });
});

describe("finding runs", () => {
  it("lists the newest first, or only one task's runs, given its folder's name", async () => {
    const home = await homeWith({ runId: "aa1" }, { runId: "ab2", name: "Cafe-tickets" });
    expect((await listed(home)).map((run) => run.runId)).toEqual(["ab2", "aa1"]);
    expect(await listed(home, "café tickets")).toMatchObject([{ runId: "ab2" }]);
    expect((await runs(home, "rooting")).stdout).toContain("These tasks have runs: Cafe-tickets, routing.");
  });

  it("accepts an id prefix only when exactly one run has it", async () => {
    const home = await homeWith({ runId: "aa1" }, { runId: "ab2" });
    expect((await show(home, " AB")).stdout).toContain("Run ab2");
    await expect(show(home, "a")).rejects.toThrow("2 runs start with this (ab2, aa1)");
    await expect(stop(home, "routing")).rejects.toThrow("Its latest run is ab2");
    await expect(stop(await homeWith({ runId: "aa1" }), "")).rejects.toThrow("no such run");
  });

  it("prints escape sequences as text", async () => {
    const error = { name: "RunError", message: "Bad \u001B[2J" };
    const home = await homeWith({ runId: "aa1", status: "failed", error });
    expect((await show(home, "aa1")).stdout).toContain("Bad \uFFFD[2J");
    expect((await runs(home, "\u001B[2J")).stdout).not.toContain("\u001B");
  });
});

describe("a run in another process", () => {
  it("shows its progress, stops when asked, and then resumes to its summary", async () => {
    const { harness, exited, runId } = await stalledRun();
    const shown = (await show(harness.home, runId, { json: true })).json();
    expect(shown).toMatchObject({ status: "running", progress: { phase: expect.stringMatching(/diagnos/i) } });
    expect(shown.costUsd).toBeGreaterThan(0);

    expect((await stop(harness.home, runId)).stdout).toContain(`Stopped run ${runId}`);
    expect(await exited).toEqual([130, null]);
    expect(await listed(harness.home)).toMatchObject([{ status: "stopped" }]);

    harness.script.respond = scriptedModels;
    const result = await harness.run();
    expect(result.status).toBe("completed");
    expect((await show(harness.home, runId, { json: true })).json()).toEqual(result);
    expect((await show(harness.home, runId)).stdout).toContain(`Verdict: ${result.verdict}`);
    expect((await stop(harness.home, runId)).stdout).toContain("had already ended (completed)");
  });

  it("is listed as interrupted once killed, even while another run of its task is running", async () => {
    const { harness, child, exited, runId } = await stalledRun();
    child.kill("SIGKILL");
    await exited;
    onTestFinished(await acquireLaptopLock(harness.home, "routing"));
    expect(await listed(harness.home)).toMatchObject([{ status: "interrupted" }]);
    expect((await stop(harness.home, runId, { json: true })).json().status).toBe("stopped");
  });
});
