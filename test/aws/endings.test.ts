import { describe, expect, test, vi } from "vitest";
import { awsNotices } from "../../src/aws/aws-notices.ts";
import { executionEnded } from "../../src/aws/execution-ended.ts";
import { readLedger } from "../../src/budget/ledger.ts";
import { readMonth } from "../../src/budget/month.ts";
import { readResult } from "../../src/lifecycle/ending.ts";
import { ModelError } from "../../src/models/model.ts";
import { statusChange } from "../support/aws-events.ts";
import { intakeWorld } from "../support/intake-harness.ts";

async function started() {
  const world = intakeWorld();
  await world.submit();
  const [run] = world.runs;
  await world.spend(run, 2);
  return { world, run };
}

describe.each(["event", "sweep"])("an ending that arrives by the %s", (route) => {
  test.each([
    ["ABORTED", { cause: "Wrong data." }, "stopped", { name: "Stopped", message: "Wrong data." }],
    ["TIMED_OUT", {}, "failed", { name: "TimedOut", message: expect.stringContaining("time limit") }],
    [
      "FAILED",
      { error: "States.Runtime", cause: "No path." },
      "failed",
      { name: "States.Runtime", message: "No path." },
    ],
  ])("as %s is recorded, paid for and announced once", async (ending, details, status, error) => {
    const { world, run } = await started();
    const { records, files } = world.ports;
    await world.end(run, ending, { ...details, lost: route === "sweep" });
    if (route === "sweep") await world.sweep();

    const record = await world.recordOf(run);
    expect(record).toMatchObject({ status, error, costUsd: 2 });
    expect(await readResult(files, record)).toMatchObject({ status, error });
    expect((await readLedger(records, record.runId)).attempt).toBeNull();
    expect(await records.query("open")).toEqual([]);

    await Promise.all([world.end(run, ending), world.end(run, ending), world.sweep()]);
    expect((await readMonth(records, world.clock.now)).spentUsd).toBe(2);
    expect(world.notices.topic).toMatchObject([{ status, error: error.name, costUsd: 2 }]);
    expect(world.notices.bus).toEqual(world.notices.topic);
  });
});

test("a failure that the workflow records is a failed execution and one notice, without its message", async () => {
  const { world, run } = await started();
  world.script.respond = () => {
    throw new ModelError("The key is wrong.");
  };
  expect(await world.execute(run)).toMatchObject({ status: "FAILED", cause: "The key is wrong." });
  await world.end(run, "FAILED");
  expect(world.notices.topic).toMatchObject([{ status: "failed", error: "ModelError" }]);
  expect(JSON.stringify(world.notices.topic)).not.toContain("key is wrong");
});

test("a Distributed Map's child, and a copy of the input, do not end the run", async () => {
  const { world, run } = await started();
  await executionEnded(world.ports, statusChange({ ...run, status: "FAILED", label: "ScoreTest" }));
  await executionEnded(world.ports, statusChange({ ...run, status: "ABORTED", name: "copy" }));
  await executionEnded(world.ports, statusChange({ name: "no-run", status: "FAILED" }));
  await world.sweep();
  expect([(await world.recordOf(run)).status, world.notices.topic]).toEqual(["running", []]);
});

test("an event counts even while the execution is still described as running", async () => {
  const { world, run } = await started();
  await executionEnded(world.ports, statusChange({ ...run, status: "ABORTED" }));
  expect((await world.recordOf(run)).status).toBe("stopped");
});

test("late news of an old attempt changes nothing for the next", async () => {
  const { world, run } = await started();
  await world.end(run, "ABORTED");
  await world.submit();
  await world.end(run, "ABORTED");
  expect(await world.ports.records.query("open", "lock#")).toHaveLength(1);
  await world.end(world.runs[1], "TIMED_OUT");
  await world.end(run, "ABORTED");
  expect((await world.recordOf(run)).error.name).toBe("TimedOut");
  expect(world.notices.topic).toHaveLength(2);
});

test("a notice that one channel refuses is sent there later, and only there", async () => {
  const { world, run } = await started();
  world.notices.down.add("bus");
  await world.complete(run);
  await world.pass(900);
  await expect(world.sweep()).rejects.toThrow("could not finish");
  world.notices.down.clear();
  await world.sweep();
  await world.sweep();
  expect([world.notices.topic.length, world.notices.bus.length]).toEqual([1, 1]);
});

test("an idle sweep makes two reads and no write", async () => {
  const { world, run } = await started();
  await world.complete(run);
  await world.pass(3600);
  await world.sweep();
  const spies = (["get", "query", "put", "delete"] as const).map((name) => vi.spyOn(world.ports.records, name));
  await world.sweep();
  expect(spies.map((spy) => spy.mock.calls.length)).toEqual([1, 1, 0, 0]);
});

test("a notice is text for e-mail and JSON for the rest, and an entry that EventBridge drops is an error", async () => {
  const { world, run } = await started();
  await world.complete(run);
  const [notice] = world.notices.topic;
  const sent = [];
  const client = {
    async send({ input }) {
      sent.push(input);
      return { FailedEntryCount: 1, Entries: [{ ErrorCode: "InternalFailure" }] };
    },
  } as never;
  const send = awsNotices({ sns: client, eventBridge: client, topicArn: "topic", runMachineArn: "machine" });
  await send("topic", notice);
  await expect(send("bus", notice)).rejects.toThrow("InternalFailure");

  const [{ Subject, Message }, { Entries }] = sent;
  expect(Subject).toBe("espo: routing finished (better)");
  expect(JSON.parse(JSON.parse(Message).default)).toEqual(notice);
  expect(JSON.parse(Message).email).toContain(`Cost: $2.00\nDetails: ${notice.location}`);
  const Detail = JSON.stringify(notice);
  expect(Entries).toEqual([{ Source: "espo", DetailType: "Run Finished", Resources: ["machine"], Detail }]);
});
