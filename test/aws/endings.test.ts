import { describe, expect, test, vi } from "vitest";
import { awsNotices } from "../../src/aws/aws-notices.ts";
import { executionEnded } from "../../src/aws/execution-ended.ts";
import { readLedger } from "../../src/budget/ledger.ts";
import { readMonth } from "../../src/budget/month.ts";
import { ModelError } from "../../src/models/model.ts";
import { readResult } from "../../src/results/result-file.ts";
import { statusChange } from "../support/aws-events.ts";
import { intakeHarness } from "../support/intake-harness.ts";

async function started() {
  const harness = intakeHarness();
  await harness.submit();
  const [run] = harness.runs;
  await harness.spend(run, 2);
  return { harness, run };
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
    const { harness, run } = await started();
    const { records, files } = harness.ports;
    await harness.end(run, ending, { ...details, lost: route === "sweep" });
    if (route === "sweep") await harness.sweep();

    const record = await harness.recordOf(run);
    expect(record).toMatchObject({ status, error, costUsd: 2 });
    expect(await readResult(files, record)).toMatchObject({ status, error });
    expect((await readLedger(records, record.runId)).attempt).toBeNull();
    expect(await records.query("open")).toEqual([]);

    await Promise.all([harness.end(run, ending), harness.end(run, ending), harness.sweep()]);
    expect((await readMonth(records, harness.clock.now)).spentUsd).toBe(2);
    expect(harness.notices.topic).toMatchObject([{ status, error: error.name, costUsd: 2 }]);
    expect(harness.notices.bus).toEqual(harness.notices.topic);
  });
});

test("a failure that the workflow records is a failed execution and one notice, without its message", async () => {
  const { harness, run } = await started();
  const message = "The key is wrong.";
  harness.script.respond = () => {
    throw new ModelError(message);
  };
  expect(await harness.execute(run)).toMatchObject({ status: "FAILED", cause: message });
  await harness.end(run, "FAILED");
  expect(harness.notices.topic).toMatchObject([{ status: "failed", error: "ModelError" }]);
  expect(JSON.stringify(harness.notices.topic)).not.toContain(message);
});

test("a Distributed Map's child, and a copy of the input, do not end the run", async () => {
  const { harness, run } = await started();
  await executionEnded(harness.ports, statusChange({ ...run, status: "FAILED", label: "ScoreTest" }));
  await executionEnded(harness.ports, statusChange({ ...run, status: "ABORTED", name: "copy" }));
  await executionEnded(harness.ports, statusChange({ name: "no-run", status: "FAILED" }));
  await harness.sweep();
  expect([(await harness.recordOf(run)).status, harness.notices.topic]).toEqual(["running", []]);
});

test("an event counts even while the execution is still described as running", async () => {
  const { harness, run } = await started();
  await executionEnded(harness.ports, statusChange({ ...run, status: "ABORTED" }));
  expect((await harness.recordOf(run)).status).toBe("stopped");
});

test("a late event from an old attempt does not affect the next attempt", async () => {
  const { harness, run } = await started();
  await harness.end(run, "ABORTED");
  await harness.submit();
  await harness.end(run, "ABORTED");
  expect(await harness.ports.records.query("open", "lock#")).toHaveLength(1);
  await harness.end(harness.runs[1], "TIMED_OUT");
  await harness.end(run, "ABORTED");
  expect((await harness.recordOf(run)).error.name).toBe("TimedOut");
  expect(harness.notices.topic).toHaveLength(2);
});

test("a notice that fails on one channel is sent again later, on that channel only", async () => {
  const { harness, run } = await started();
  harness.notices.down.add("bus");
  await harness.complete(run);
  await harness.advanceSeconds(900);
  await expect(harness.sweep()).rejects.toThrow("could not finish");
  harness.notices.down.clear();
  await harness.sweep();
  await harness.sweep();
  expect([harness.notices.topic.length, harness.notices.bus.length]).toEqual([1, 1]);
});

test("an idle sweep makes two reads and no write", async () => {
  const { harness, run } = await started();
  await harness.complete(run);
  await harness.advanceSeconds(3600);
  await harness.sweep();
  const spies = (["get", "query", "put", "delete"] as const).map((name) => vi.spyOn(harness.ports.records, name));
  await harness.sweep();
  expect(spies.map((spy) => spy.mock.calls.length)).toEqual([1, 1, 0, 0]);
});

test("a notice is text for e-mail and JSON for the rest, and an entry that EventBridge drops is an error", async () => {
  const { harness, run } = await started();
  await harness.complete(run);
  const [notice] = harness.notices.topic;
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
