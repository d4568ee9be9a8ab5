import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import { AccessError } from "../../../cli/cloud/aws-problems.ts";
import { cloudPlace } from "../../../cli/cloud/backend.ts";
import { progressRelay } from "../../../cli/cloud/follow.ts";
import { runsCommand } from "../../../cli/commands/runs.ts";
import { stopCommand } from "../../../cli/commands/stop.ts";
import { InputError } from "../../../src/base/errors.ts";
import { readLedger } from "../../../src/budget/ledger.ts";
import { scratchFolder, scriptedModels, taskFiles, ticketsCsv } from "../../support/scripted-task.ts";
import { captured } from "../commands/output.ts";
import { cloudWorld, SMALL, untilStopped } from "./fake-stack.ts";

const pressCtrlC = () => process.listeners("SIGINT").at(-1)("SIGINT");

/** Holds the run before a step, once, until its execution is stopped. */
function holdAt(world, heldStep, action) {
  world.hooks.beforeStep = async (step, execution) => {
    if (step !== heldStep) return;
    world.hooks.beforeStep = async () => {};
    action(execution);
    await untilStopped(execution);
  };
}

describe("espo run --cloud", () => {
  it("uploads only what the task reads, and downloads the laptop's result to a folder of its own", async () => {
    const world = await cloudWorld({ files: { ".env": "KEY=secret", "notes.csv": "a,b" } });
    const { code, json } = await world.runInCloud({ json: true, seed: 3 });

    const keys = Object.keys(world.uploads).map((key) => key.replace(/^submissions\/[\w-]+\//, ""));
    const names = ["espo.yaml", "prompt.md", "test.csv", "train.csv", "validation.csv"];
    expect(keys.sort()).toEqual(names.map((name) => `${basename(world.folder)}/${name}`));
    expect(code).toBe(0);
    const folder = join(world.home, "cloud/the-bucket/routing", json().runId);
    expect(readFileSync(join(folder, "prompt.md"), "utf8")).toBe(json().prompt);
    expect(existsSync(join(world.home, "results"))).toBe(false);
    expect(json()).toEqual(await world.run({ overrides: { seed: 3 } }));
  });

  it("prints a finished run again at no cost, from a task file of any name", async () => {
    const world = await cloudWorld({ files: { "other.yml": taskFiles(SMALL)["espo.yaml"] } });
    await world.runInCloud();
    const calls = world.server.requests.length;
    const out = scratchFolder();
    const again = await world.runInCloud({ out }, join(world.folder, "other.yml"));
    expect(again.stderr).toContain("has already finished");
    expect(again.stdout).toContain("Verdict:");
    expect(existsSync(join(out, "winner.md"))).toBe(true);
    expect(world.server.requests).toHaveLength(calls);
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
    const world = await cloudWorld({ settings });
    await expect(world.runInCloud()).rejects.toMatchObject({
      name: "InputError",
      message: expect.stringMatching(message),
    });
    expect(world.uploads).toEqual({});
  });

  it("uploads nothing when --out would replace the task's prompt", async () => {
    const world = await cloudWorld();
    await expect(world.runInCloud({ out: world.folder })).rejects.toThrow(/write over the task's own/);
    expect(world.uploads).toEqual({});
  });

  it("names a task after its folder, as a laptop does", async () => {
    const world = await cloudWorld({ settings: { name: undefined } });
    expect((await world.runInCloud({ json: true, detach: true })).json().name).toBe(basename(world.folder));
  });

  it("keeps the names of files in folders, with spaces and accents", async () => {
    const files = { "mes données/été 1.csv": ticketsCsv("any", 60), "mes données/.hidden.csv": "secret" };
    const world = await cloudWorld({ settings: { data: "mes données" }, files });
    await world.runInCloud({ detach: true });
    expect(Object.keys(world.uploads).filter((key) => key.endsWith(".csv"))).toEqual([
      expect.stringMatching(/\/mes données\/été 1\.csv$/),
    ]);
  });

  it("treats the stack's refusal as bad input, with no talk of spending", async () => {
    const world = await cloudWorld({ limits: { maxRunCostUsd: 0.000001 } });
    const error = await world.runInCloud().catch((error) => error);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(/The stack refused the task\.\n.*maxCostUsd/);
    expect(error.message).not.toContain("may still be going");
  });

  it("exits with 1 for a failed run, and does not take that ending for the resumed run's", async () => {
    const world = await cloudWorld();
    world.hooks.beforeStep = async (step) => {
      if (step === "Diagnose") throw Object.assign(new Error("It broke \u001B[2J"), { name: "RunError" });
    };
    const failed = await world.runInCloud();
    expect(failed.code).toBe(1);
    expect(failed.stderr).toContain("It broke \uFFFD[2J");

    await world.settled();
    world.hooks.beforeStep = (step) => delay(step === "Start" ? 400 : 0);
    expect((await world.runInCloud()).code).toBe(0);
  });

  it("records the ending of a run whose execution timed out", async () => {
    const world = await cloudWorld();
    holdAt(world, "Diagnose", (execution) => world.end(execution, "TIMED_OUT"));
    const { code, json } = await world.runInCloud({ json: true });
    expect(code).toBe(1);
    expect(json()).toMatchObject({ status: "failed", error: { message: expect.stringContaining("TIMED_OUT") } });
    expect((await readLedger(world.stores.records, json().runId)).attempt).toBeNull();
  });

  it("waits out a dropped network", async () => {
    const world = await cloudWorld();
    let failures = 5;
    world.hooks.beforeCall = (call) => {
      if (call === "DescribeExecutionCommand" && failures-- > 0) throw new Error("socket hang up");
    };
    expect((await world.runInCloud()).code).toBe(0);
  });

  it("says that the run goes on when the login expires midway", async () => {
    const world = await cloudWorld();
    holdAt(world, "Preflight", () => {
      world.hooks.beforeCall = () => {
        throw new AccessError("Expired.");
      };
    });
    await expect(world.runInCloud()).rejects.toThrow(/^Expired\.\nThe run may still be going.*espo stop RUN --cloud/);
  });
});

describe("Ctrl-C during a cloud run", () => {
  it.each(["Start", "Diagnose"])("stops the run before %s, and the same command resumes it", async (step) => {
    const world = await cloudWorld();
    holdAt(world, step, () => {
      pressCtrlC();
      pressCtrlC();
    });
    const stopped = await world.runInCloud({ json: true });
    expect(stopped.code).toBe(130);
    expect(stopped.json().status).toBe("stopped");
    expect(stopped.stderr).toContain("The same command resumes the run.");
    expect(world.running()).toEqual([]);

    await world.settled();
    const resumed = (await world.runInCloud({ json: true })).json();
    expect(resumed).toMatchObject({ runId: stopped.json().runId, status: "completed" });
  });

  it("starts nothing during the upload", async () => {
    const world = await cloudWorld();
    world.hooks.beforeCall = () => {
      world.hooks.beforeCall = () => {};
      pressCtrlC();
    };
    const { code, stderr } = await world.runInCloud();
    expect([code, world.executions.size]).toEqual([130, 0]);
    expect(stderr).toContain("no model was called");
  });

  it("withdraws a task that is waiting for its turn", async () => {
    const world = await cloudWorld();
    holdAt(world, "Start", () => {});
    await world.runInCloud({ detach: true });
    await vi.waitFor(() => expect(world.running()).toHaveLength(1));
    world.hooks.beforeStep = async (step) => step === "Admit" && pressCtrlC();
    expect((await world.runInCloud({ seed: 1 })).code).toBe(130);
    expect([...world.executions.values()].map(({ status }) => status)).toEqual(["SUCCEEDED", "RUNNING", "ABORTED"]);
  });

  it("stops a run that a slow intake step starts after it, even with --detach", async () => {
    const world = await cloudWorld();
    world.hooks.beforeStep = async (step) => {
      if (step !== "Admit") return;
      await delay(1);
      pressCtrlC();
      await delay(300);
      holdAt(world, "Preflight", () => {});
    };
    const { code, json } = await world.runInCloud({ json: true, detach: true });
    expect([code, json().status, json().name]).toEqual([130, "stopped", "routing"]);
    expect(world.running()).toEqual([]);
  });
});

describe("a detached run", () => {
  it("is listed as running, and espo stop fences off its workers", async () => {
    const world = await cloudWorld({ settings: { concurrency: 2 } });
    let answer = () => {};
    const held = new Promise<void>((resolve) => {
      answer = resolve;
    });
    world.script.respond = (request) => held.then(() => scriptedModels(request));
    const { runId, status } = (await world.runInCloud({ json: true, detach: true })).json();
    expect(status).toBe("running");
    await vi.waitFor(() => expect(world.server.requests).not.toEqual([]), 60_000);

    const listed = await captured(() => runsCommand(cloudPlace(world.deployment), undefined, { json: true }));
    expect(listed.json().runs).toMatchObject([{ runId, status: "running" }]);
    const stopped = await captured(() => stopCommand(cloudPlace(world.deployment), runId.slice(0, 4), { json: true }));
    answer();
    expect(stopped.json()).toMatchObject({ runId, status: "stopped" });
    expect(world.running()).toEqual([]);
    expect((await readLedger(world.stores.records, runId)).attempt).toBeNull();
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
