import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { startCli } from "../support/cli-process.ts";
import { laptopHarness, withoutUsage } from "../support/laptop-run.ts";
import { memoryHarness } from "../support/memory-run.ts";
import { scriptedModels } from "../support/scripted-task.ts";

const settings = { train: 16, validation: 8, test: 16, concurrency: 4, optimizer: { strategies: 2, rounds: 1 } };

test("Ctrl-C and kill -9 lose only the calls in flight, and the same command then gives the uninterrupted result", async () => {
  const uninterrupted = await memoryHarness({ settings }).run();
  const harness = await laptopHarness({ settings });
  const run = (signal, atCall) => {
    const cli = startCli(harness, "run", harness.folder, "--json");
    harness.script.respond = (request) => {
      if (harness.server.requests.length === atCall) cli.child.kill(signal);
      return scriptedModels(request);
    };
    return cli.ended;
  };

  const interrupted = await run("SIGINT", 10);
  expect([interrupted.code, JSON.parse(interrupted.stdout)]).toMatchObject([130, { status: "stopped", verdict: null }]);
  expect(await run("SIGKILL", 45)).toMatchObject({ signal: "SIGKILL" });

  const resumed = await run();
  const result = JSON.parse(resumed.stdout);
  expect([resumed.code, withoutUsage(result)]).toEqual([0, withoutUsage(uninterrupted)]);
  expect(resumed.stderr).toContain(`Resuming run ${uninterrupted.runId}`);
  const repeated =
    harness.server.requests.length - uninterrupted.usage.studentCalls - uninterrupted.usage.reflectionCalls;
  expect(repeated).toBeLessThanOrEqual(Math.min(2 * settings.concurrency, result.usage.unconfirmedCalls));
});

test.each([
  ["as npx repeats it, lets the command clean up", 0, { status: 0, stdout: "Cleaned up.\n" }],
  ["pressed again later, ends the command at once", 5000, { status: 130, stdout: "" }],
])("a second Ctrl-C, %s", (_, laterMs, ending) => {
  const script = `
    import { interruptSignal } from "./cli/interrupt.ts";
    let now = 1e12;
    Date.now = () => now;
    const alive = setInterval(() => {}, 1000);
    interruptSignal().onabort = () => {
      now += ${laterMs};
      process.once("SIGINT", () => { console.log("Cleaned up."); clearInterval(alive); });
      // With no listener of espo's left, the repeated signal would kill a real command.
      if (process.listenerCount("SIGINT") === 1) process.exit(1);
      process.kill(process.pid, "SIGINT");
    };
    process.kill(process.pid, "SIGINT");`;
  const args = ["--import", "tsx", "--input-type=module", "--eval", script];
  expect(spawnSync(process.execPath, args, { encoding: "utf8" })).toMatchObject(ending);
});

test("a second process on the same task waits, and prints the first one's result without a call", async () => {
  const harness = await laptopHarness({ settings });
  const clis = [1, 2].map(() => startCli(harness, "run", harness.folder, "--json"));
  const oneWaits = Promise.any(clis.map((cli) => cli.says("Waiting for another run")));
  harness.script.respond = (request) => oneWaits.then(() => scriptedModels(request));

  const [first, second] = await Promise.all(clis.map((cli) => cli.ended));
  expect([first.code, second.code, second.stdout]).toEqual([0, 0, first.stdout]);
  const { usage } = JSON.parse(first.stdout);
  expect(harness.server.requests).toHaveLength(usage.studentCalls + usage.reflectionCalls);
});
