import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import { AccessError } from "../../../cli/cloud/aws-problems.ts";
import { cloudBackend } from "../../../cli/cloud/backend.ts";
import { progressRelay } from "../../../cli/cloud/follow.ts";
import { stillRunningWarning } from "../../../cli/cloud/run.ts";
import { runsCommand } from "../../../cli/commands/runs.ts";
import { stopCommand } from "../../../cli/commands/stop.ts";
import { InputError } from "../../../src/base/errors.ts";
import { readLedger } from "../../../src/budget/ledger.ts";
import { scratchFolder, scriptedModels, taskFiles, ticketsCsv } from "../../support/scripted-task.ts";
import { captured } from "../commands/output.ts";
import { cloudHarness, SMALL, untilStopped } from "./fake-stack.ts";

const pressCtrlC = () => process.listeners("SIGINT").at(-1)("SIGINT");

/** The first time that the run reaches a handler, calls `action` and pauses until the execution is stopped. */
function pauseAt(harness, pausedHandler, action) {
  harness.hooks.beforeHandler = async (handler, execution) => {
    if (handler !== pausedHandler) return;
    harness.hooks.beforeHandler = async () => {};
    action(execution);
    await untilStopped(execution);
  };
}

describe("espo run --cloud", () => {
  it("uploads only what the task reads, and downloads the laptop's result to a folder of its own", async () => {
    const harness = await cloudHarness({ files: { ".env": "KEY=secret", "notes.csv": "a,b" } });
    const { code, json } = await harness.runInCloud({ json: true, seed: 3 });

    const keys = Object.keys(harness.uploads).map((key) => key.replace(/^submissions\/[\w-]+\//, ""));
    const names = ["espo.yaml", "prompt.md", "test.csv", "train.csv", "validation.csv"];
    expect(keys.sort()).toEqual(names.map((name) => `${basename(harness.folder)}/${name}`));
    expect(code).toBe(0);
    const folder = join(harness.home, "cloud/the-bucket/routing", json().runId);
    expect(readFileSync(join(folder, "prompt.md"), "utf8")).toBe(json().prompt);
    expect(existsSync(join(harness.home, "results"))).toBe(false);
    expect(json()).toEqual(await harness.run({ overrides: { seed: 3 } }));
  });

  it("prints a finished run again at no cost, from a task file of any name", async () => {
    const harness = await cloudHarness({ files: { "other.yml": taskFiles(SMALL)["espo.yaml"] } });
    await harness.runInCloud();
    const calls = harness.server.requests.length;
    const out = scratchFolder();
    const again = await harness.runInCloud({ out }, join(harness.folder, "other.yml"));
    expect(again.stderr).toContain("has already finished");
    expect(again.stdout).toContain("Verdict:");
    expect(existsSync(join(out, "winner.md"))).toBe(true);
    expect(harness.server.requests).toHaveLength(calls);
  });

  it.each([
    ["no reflection model", { reflection: undefined }, /needs a reflection model/],
    ["too small a cap", { maxCalls: 1 }, /too little/],
    ["data outside its folder", { data: "../rows.csv" }, /outside its folder cannot run in the cloud/],
    [
      "too low a price",
      { student: { model: "anthropic/claude-haiku-5-5", price: { input: 0.01, output: 1 } } },
      /limits/,
    ],
    ["an absolute path", { data: "/rows.csv" }, /outside its folder cannot run in the cloud/],
  ])("uploads nothing for a task with %s", async (_, settings, message) => {
    const harness = await cloudHarness({ settings });
    await expect(harness.runInCloud()).rejects.toMatchObject({
      name: "InputError",
      message: expect.stringMatching(message),
    });
    expect(harness.uploads).toEqual({});
  });

  it("uploads nothing when --out would replace the task's prompt", async () => {
    const harness = await cloudHarness();
    await expect(harness.runInCloud({ out: harness.folder })).rejects.toThrow(/write over the task's own/);
    expect(harness.uploads).toEqual({});
  });

  it("names a task after its folder, as a laptop does", async () => {
    const harness = await cloudHarness({ settings: { name: undefined } });
    expect((await harness.runInCloud({ json: true, detach: true })).json().name).toBe(basename(harness.folder));
  });

  it("keeps the names of files in folders, with spaces and accents", async () => {
    const files = { "mes données/été 1.csv": ticketsCsv("any", 60), "mes données/.hidden.csv": "secret" };
    const harness = await cloudHarness({ settings: { data: "mes données" }, files });
    await harness.runInCloud({ detach: true });
    expect(Object.keys(harness.uploads).filter((key) => key.endsWith(".csv"))).toEqual([
      expect.stringMatching(/\/mes données\/été 1\.csv$/),
    ]);
  });

  it("treats a task that the stack rejects as bad input, with no warning about spending", async () => {
    const harness = await cloudHarness({ limits: { maxRunCostUsd: 0.000001 } });
    const error = await harness.runInCloud().catch((error) => error);
    expect(error).toBeInstanceOf(InputError);
    expect(error.problems).toMatchObject([
      { file: "Espo", cause: expect.stringMatching(/^The stack rejected the task\.\n.*maxCostUsd/) },
    ]);
    expect(error.message).toContain(error.problems[0].cause);
    expect(error.message).not.toContain(stillRunningWarning(harness.deployment));
  });

  it("exits with 1 for a failed run, and does not mistake that failure for the resumed run's result", async () => {
    const harness = await cloudHarness();
    harness.hooks.beforeHandler = async (handler) => {
      if (handler === "Diagnose") throw Object.assign(new Error("It broke \u001B[2J"), { name: "RunError" });
    };
    const failed = await harness.runInCloud();
    expect(failed.code).toBe(1);
    expect(failed.stderr).toContain("It broke \uFFFD[2J");

    await harness.settled();
    harness.hooks.beforeHandler = (handler) => delay(handler === "Start" ? 400 : 0);
    expect((await harness.runInCloud()).code).toBe(0);
  });

  it("records the ending of a run whose execution timed out", async () => {
    const harness = await cloudHarness();
    pauseAt(harness, "Diagnose", (execution) => harness.end(execution, "TIMED_OUT"));
    const { code, json } = await harness.runInCloud({ json: true });
    expect(code).toBe(1);
    expect(json()).toMatchObject({ status: "failed", error: { message: expect.stringContaining("TIMED_OUT") } });
    expect((await readLedger(harness.stores.records, json().runId)).attempt).toBeNull();
  });

  it("keeps polling through network errors", async () => {
    const harness = await cloudHarness();
    let failures = 5;
    harness.hooks.beforeCall = (call) => {
      if (call === "DescribeExecutionCommand" && failures-- > 0) throw new Error("socket hang up");
    };
    expect((await harness.runInCloud()).code).toBe(0);
  });

  it("warns that the run may continue when the login expires midway", async () => {
    const harness = await cloudHarness();
    pauseAt(harness, "Preflight", () => {
      harness.hooks.beforeCall = () => {
        throw new AccessError("Expired.");
      };
    });
    const warning = stillRunningWarning(harness.deployment);
    expect(warning).toMatch(/^The run may still be going.*espo stop RUN --cloud/);
    await expect(harness.runInCloud()).rejects.toMatchObject({ message: `Expired.\n${warning}` });
  });
});

describe("Ctrl-C during a cloud run", () => {
  it.each(["Start", "Diagnose"])("stops the run before %s, and the same command resumes it", async (handler) => {
    const harness = await cloudHarness();
    pauseAt(harness, handler, () => {
      pressCtrlC();
      pressCtrlC();
    });
    const stopped = await harness.runInCloud({ json: true });
    expect(stopped.code).toBe(130);
    expect(stopped.json().status).toBe("stopped");
    expect(stopped.stderr).toContain("The same command resumes the run.");
    expect(harness.running()).toEqual([]);

    await harness.settled();
    const resumed = (await harness.runInCloud({ json: true })).json();
    expect(resumed).toMatchObject({ runId: stopped.json().runId, status: "completed" });
  });

  it("starts nothing during the upload", async () => {
    const harness = await cloudHarness();
    harness.hooks.beforeCall = () => {
      harness.hooks.beforeCall = () => {};
      pressCtrlC();
    };
    const { code, stderr } = await harness.runInCloud();
    expect([code, harness.executions.size]).toEqual([130, 0]);
    expect(stderr).toContain("no model was called");
  });

  it("withdraws a task that is waiting for another run to end", async () => {
    const harness = await cloudHarness();
    pauseAt(harness, "Start", () => {});
    await harness.runInCloud({ detach: true });
    await vi.waitFor(() => expect(harness.running()).toHaveLength(1));
    harness.hooks.beforeHandler = async (handler) => handler === "Admit" && pressCtrlC();
    expect((await harness.runInCloud({ seed: 1 })).code).toBe(130);
    expect([...harness.executions.values()].map(({ status }) => status)).toEqual(["SUCCEEDED", "RUNNING", "ABORTED"]);
  });

  it("stops a run that a slow intake handler starts after the Ctrl-C, even with --detach", async () => {
    const harness = await cloudHarness();
    harness.hooks.beforeHandler = async (handler) => {
      if (handler !== "Admit") return;
      await delay(1);
      pressCtrlC();
      await delay(300);
      pauseAt(harness, "Preflight", () => {});
    };
    const { code, json } = await harness.runInCloud({ json: true, detach: true });
    expect([code, json().status, json().name]).toEqual([130, "stopped", "routing"]);
    expect(harness.running()).toEqual([]);
  });
});

describe("a detached run", () => {
  it("is listed as running, and espo stop ends its attempt, so that its workers cannot spend", async () => {
    const harness = await cloudHarness({ settings: { concurrency: 2 } });
    let answer = () => {};
    const answered = new Promise<void>((resolve) => {
      answer = resolve;
    });
    harness.script.respond = (request) => answered.then(() => scriptedModels(request));
    const { runId, status } = (await harness.runInCloud({ json: true, detach: true })).json();
    expect(status).toBe("running");
    await vi.waitFor(() => expect(harness.server.requests).not.toEqual([]), 60_000);

    const listed = await captured(() => runsCommand(cloudBackend(harness.deployment), undefined, { json: true }));
    expect(listed.json().runs).toMatchObject([{ runId, status: "running" }]);
    const stopped = await captured(() =>
      stopCommand(cloudBackend(harness.deployment), runId.slice(0, 4), { json: true }),
    );
    answer();
    expect(stopped.json()).toMatchObject({ runId, status: "stopped" });
    expect(harness.running()).toEqual([]);
    expect((await readLedger(harness.stores.records, runId)).attempt).toBeNull();
  });
});

it("relays stored progress as a laptop's events", () => {
  const events = [];
  const relay = progressRelay((event) => events.push(event.phase ?? event.usd ?? "row"));
  relay({ phase: "Score", total: 3, done: 1, spentUsd: 0.5 });
  relay({ phase: "Score", total: 3, done: 2, spentUsd: 0.5 });
  relay({ phase: "Score", total: 3, done: 0, spentUsd: 0.75 });
  expect(events).toEqual([0.5, "Score", "row", "row", 0.25, "row", "Score"]);
});
