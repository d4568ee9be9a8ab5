import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, describe, expect, it, vi } from "vitest";
import { runWorkflow, WorkflowFailed } from "../../../cli/engine/run-workflow.ts";
import { catchAll, chain, distributedMap, named, parallel, placeholder, run, task } from "./definitions.ts";

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

const fail = (name: string, message?: string) => () => Promise.reject(named(name, message));

describe("a Task", () => {
  it("invokes its function, and returns the result after a JSON round trip", async () => {
    const invoke = vi.fn(async () => ({ at: new Date(0), gone: undefined }));
    expect(await run({ A: task("A") }, { n: 1 }, {}, { invoke })).toStrictEqual({ at: "1970-01-01T00:00:00.000Z" });
    expect(invoke.mock.calls).toEqual([[placeholder("HandlerFunction"), { handler: "A", state: { n: 1 } }]]);
    expect(await run({ A: task("A") }, {}, { A: () => undefined })).toBeNull();
  });

  it("is rejected before anything runs when it is not a Lambda invocation", async () => {
    const invoke = vi.fn();
    const states = { A: task("A"), B: task("B", { Resource: "arn:aws:lambda:us-east-1:000000000000:function:f" }) };
    await expect(run(states, {}, {}, { invoke })).rejects.toThrow("B: a Task must be lambda:invoke");
    expect(invoke).not.toHaveBeenCalled();
  });

  it("has no timeout unless the definition gives one", async () => {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    const A = async () => {
      await sleep(1);
      await vi.advanceTimersByTimeAsync(86_400_000);
      return "a day later";
    };
    expect(await run({ A: task("A") }, {}, { A })).toBe("a day later");
    await expect(run({ A: task("A", { TimeoutSeconds: 900 }) }, {}, { A })).rejects.toMatchObject({
      error: "States.Timeout",
    });
    expect(vi.getTimerCount()).toBe(0);
  });

  it("is retried by its error's name, up to the limit", async () => {
    const states = { A: task("A", { Retry: [{ ErrorEquals: ["OutOfTime"], MaxAttempts: 2, IntervalSeconds: 3600 }] }) };
    const handlers = ["OutOfTime", "RunError"].map((name) => vi.fn(fail(name)));
    for (const A of handlers) await expect(run(states, {}, { A })).rejects.toBeInstanceOf(WorkflowFailed);
    expect(handlers.map((handler) => handler.mock.calls.length)).toEqual([3, 1]);
  });

  it("scales its retry delays, with their backoff and maximum", async () => {
    const timers = vi.spyOn(globalThis, "setTimeout");
    const Retry = [{ ErrorEquals: ["States.ALL"], IntervalSeconds: 2, BackoffRate: 2, MaxDelaySeconds: 5 }];
    await run({ A: task("A", { Retry }) }, {}, { A: fail("Busy") }, { timeScale: 0.001 }).catch(() => {});
    expect(timers.mock.calls.map(([, ms]) => ms).filter((ms) => ms < 100)).toEqual([2, 4, 5]);
  });
});

describe("a failure", () => {
  it("reaches Catch and Fail with Lambda's JSON cause", async () => {
    const Record = vi.fn((state) => state);
    const states = {
      Guard: parallel([{ A: task("A") }], { ...catchAll("Record"), End: true }),
      Record: task("Record"),
      Failed: { Type: "Fail", ErrorPath: "$.failure.Error", CausePath: "$.failure.Cause" },
    };
    const failed = await run(states, { id: 7 }, { A: fail("RunError", 'No "key".'), Record }).catch((error) => error);
    expect(failed).toMatchObject({ name: "WorkflowFailed", error: "RunError" });
    expect(JSON.parse(failed.cause)).toEqual({ errorType: "RunError", errorMessage: 'No "key".' });
    expect(Record).toHaveBeenCalledWith({ id: 7, failure: { Error: "RunError", Cause: failed.cause } });
  });

  it("skips Catch when a path matches nothing", async () => {
    const Read = { Type: "Pass", InputPath: "$.missing" };
    const states = { Guard: parallel([{ Read }], catchAll("Done")), Done: { Type: "Succeed" } };
    await expect(run(states, {})).rejects.toMatchObject({ error: "States.Runtime" });
  });

  it("comes from the workflow's own timeout, once the running handler has ended", async () => {
    let ended = false;
    const invoke = () => sleep(1100).then(() => (ended = true));
    const definition = { ...chain({ A: task("A"), B: task("B") }), TimeoutSeconds: 1 };
    await expect(runWorkflow(definition, {}, { invoke })).rejects.toMatchObject({ error: "States.Timeout" });
    expect(ended).toBe(true);
  });
});

describe("the 256 KiB limit", () => {
  const tooLarge = { error: "States.DataLimitExceeded" };
  const Done = { Type: "Succeed" };

  it("counts bytes of JSON", async () => {
    const largest = "é".repeat(131_071);
    expect(await run({ Done }, largest)).toHaveLength(131_071);
    await expect(run({ Done }, `${largest}x`)).rejects.toMatchObject(tooLarge);
  });

  it("applies to a discarded result, and cannot be caught", async () => {
    const A = task("A", { ResultPath: null, OutputPath: "$", ...catchAll("Done") });
    await expect(run({ A, Done }, {}, { A: () => "x".repeat(270_000) })).rejects.toMatchObject(tooLarge);
  });

  it("applies to a request and to the final output", async () => {
    const twice = { "a.$": "$", "b.$": "$" };
    const invoke = vi.fn();
    for (const A of [
      task("A", { Parameters: { FunctionName: "f", Payload: twice } }),
      { Type: "Pass", Parameters: twice },
    ]) {
      await expect(run({ A }, "x".repeat(140_000), {}, { invoke })).rejects.toMatchObject(tooLarge);
    }
    expect(invoke).not.toHaveBeenCalled();
  });
});

describe("a loop", () => {
  const loop = {
    Count: task("Count"),
    Pause: { Type: "Wait", SecondsPath: "$.pause" },
    More: { Type: "Choice", Choices: [{ Variable: "$.n", NumericLessThan: 2, Next: "Count" }], Default: "Done" },
    Done: { Type: "Succeed" },
  };

  it("reports each state that it enters, with the size of its input", async () => {
    const onTransition = vi.fn();
    const Count = (state) => ({ ...state, n: state.n + 1 });
    expect(await run(loop, { n: 0, pause: 3600 }, { Count }, { onTransition })).toEqual({ n: 2, pause: 3600 });
    const names = ["Count", "Pause", "More", "Count", "Pause", "More", "Done"];
    expect(onTransition.mock.calls).toEqual(names.map((name) => [name, 20, false]));
  });

  it("stops on an abort even when it never waits", async () => {
    const spin = { Spin: { Type: "Pass", Next: "Spin" } };
    await expect(run(spin, {}, {}, { signal: AbortSignal.timeout(20) })).rejects.toMatchObject({
      name: "TimeoutError",
    });
  });
});

describe("an abort", () => {
  it("starts nothing when it comes before the first state", async () => {
    const A = vi.fn();
    await expect(run({ A: task("A") }, {}, { A }, { signal: AbortSignal.abort("stop") })).rejects.toBe("stop");
    expect(A).not.toHaveBeenCalled();
  });

  it("waits for the running handler, and triggers neither Retry nor Catch", async () => {
    const controller = new AbortController();
    const log = [];
    const A = async () => {
      controller.abort("stop");
      await sleep(20);
      log.push("A");
      throw named("AbortError");
    };
    const errorHandling = { Retry: [{ ErrorEquals: ["States.ALL"] }], ...catchAll("B") };
    const states = { Guard: parallel([{ A: task("A", errorHandling), B: task("B") }], errorHandling), B: task("B") };
    await expect(run(states, {}, { A, B: () => log.push("B") }, { signal: controller.signal })).rejects.toBe("stop");
    expect(log).toEqual(["A"]);
    await sleep(20);
    expect(log).toEqual(["A"]);
  });

  it.each([
    ["a Wait", { Type: "Wait", Seconds: 3600 }],
    ["a retry's delay", task("A", { Retry: [{ ErrorEquals: ["Busy"], IntervalSeconds: 3600 }] })],
  ])("ends %s early", async (_, A) => {
    const options = { signal: AbortSignal.timeout(50), timeScale: 1 };
    await expect(run({ A }, {}, { A: fail("Busy") }, options)).rejects.toBe(await abortReason(options.signal));
  });

  const abortReason = (signal) =>
    new Promise((resolve) => signal.addEventListener("abort", () => resolve(signal.reason)));
});

describe("the context", () => {
  it("is the execution's own inside a branch", async () => {
    const Read = { Type: "Pass", Parameters: { "name.$": "$$.Execution.Name", "input.$": "$$.Execution.Input" } };
    const states = { Replace: { Type: "Pass", Result: { other: 1 } }, Both: parallel([{ Read }]) };
    expect(await run(states, { n: 1 }, {}, { executionName: "run-1" })).toEqual([{ name: "run-1", input: { n: 1 } }]);
  });

  it("is another execution's inside a Distributed Map, as on AWS", async () => {
    const ids = [];
    const Ask = task("", { Parameters: { FunctionName: "f", Payload: { "id.$": "$$.Execution.Id" } } });
    const invoke = async (_, { id }) => ids.push(id);
    const states = { Each: distributedMap({}, { Child: Ask }), Ask };
    await run(states, { key: "k", items: [1, 2] }, {}, { invoke, executionName: "run-1" });
    expect(new Set(ids).size).toBe(3);
    expect(ids[2]).toMatch(/:execution:.+:run-1$/);
  });
});
