import { execFile } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { range } from "es-toolkit";
import { describe, expect, it, vi } from "vitest";
import { catchAll, distributedMap, inlineMap, named, parallel, run, task } from "./definitions.ts";

/** A handler that waits until `count` calls are running at once. `seen.max` is the highest number that ran at once. */
function waitingFor(count: number) {
  const seen = { running: 0, max: 0 };
  const Work = async () => {
    seen.max = Math.max(seen.max, ++seen.running);
    while (seen.max < count) await sleep(1);
    await sleep(5);
    return seen.running--;
  };
  return { seen, Work };
}

describe.each([
  ["an inline Map", inlineMap, "RunError"],
  ["a Distributed Map", distributedMap, "States.ExceedToleratedFailureThreshold"],
])("%s", (_, map, error) => {
  const input = { key: "shards.json", items: range(50), width: 3 };

  it("applies ItemSelector to each item", async () => {
    const Work = vi.fn();
    const ItemSelector = {
      "item.$": "$$.Map.Item.Value",
      nested: { "text.$": "States.Format('$.key {} {}', $.key, $$.Map.Item.Index)", notAPath: "$.key" },
    };
    await run({ Each: map({ ItemSelector }) }, { key: "k", items: [0, "b"] }, { Work });
    expect(Work.mock.calls.flat()).toEqual([
      { item: 0, nested: { text: "$.key k 0", notAPath: "$.key" } },
      { item: "b", nested: { text: "$.key k 1", notAPath: "$.key" } },
    ]);
  });

  it("obeys a concurrency limit that it reads from its input", async () => {
    const { seen, Work } = waitingFor(3);
    const Each = map({ MaxConcurrency: undefined, MaxConcurrencyPath: "$.width", ResultPath: null });
    expect(await run({ Each }, input, { Work })).toEqual(input);
    expect(seen.max).toBe(3);
    await expect(run({ Each }, { ...input, width: "3" })).rejects.toMatchObject({ error: "States.Runtime" });
  });

  it("accepts an empty list", async () => {
    expect(await run({ Each: map({ ResultPath: null }) }, { key: "k", items: [] })).toEqual({ key: "k", items: [] });
  });

  it.each(["a failure", "an abort"])("starts nothing after %s, and waits for what is running", async (ending) => {
    const controller = new AbortController();
    const log = [];
    const Work = async ({ item }) => {
      log.push(`start ${item}`);
      while (!log.includes("start 1")) await sleep(1);
      if (item === 0 && ending === "an abort") controller.abort({ error: "stopped" });
      if (item === 0) throw named("RunError");
      await sleep(30);
      return log.push(`end ${item}`);
    };
    const Each = map({ MaxConcurrency: 2 }, { Work: task("Work"), After: task("After") });
    const running = run({ Each }, input, { Work, After: () => log.push("after") }, { signal: controller.signal });
    await expect(running).rejects.toMatchObject({ error: ending === "an abort" ? "stopped" : error });
    expect(log).toEqual(["start 0", "start 1", "end 1"]);
  });
});

describe("an inline Map", () => {
  it("returns results in the order of its items", async () => {
    const Work = ({ item }) => sleep(item, item + 1);
    const output = await run({ Each: inlineMap({ ResultPath: "$.results" }) }, { items: [30, 1, 15] }, { Work });
    expect(output.results).toEqual([31, 2, 16]);
  });

  it("runs at most 40 items at once", async () => {
    const { seen, Work } = waitingFor(40);
    await run({ Each: inlineMap({ MaxConcurrency: 100 }) }, { items: range(100) }, { Work });
    expect(seen.max).toBe(40);
  });

  it("fails when its results together exceed the payload limit", async () => {
    const running = run({ Each: inlineMap() }, { items: range(3) }, { Work: () => "x".repeat(100_000) });
    await expect(running).rejects.toMatchObject({ error: "States.DataLimitExceeded" });
  });
});

describe("a Distributed Map", () => {
  it("reads the file that its input names, and reports which transitions are in a child execution", async () => {
    const readItems = vi.fn(async () => [1, 2]);
    const entered = [];
    const onTransition = (name, _bytes, inChild) => entered.push(`${name} ${inChild}`);
    const states = { Distributed: distributedMap(), Inline: inlineMap() };
    await run(states, { key: "runs/1/shards.json", items: [1] }, {}, { readItems, onTransition });
    expect(readItems.mock.calls).toEqual([["runs/1/shards.json"]]);
    expect(entered).toEqual(["Distributed false", "Work true", "Work true", "Inline false", "Work false"]);
  });

  it.each([() => Promise.reject(new Error("No such file.")), async () => ({})])(
    "fails when its file is missing or holds no array",
    async (readItems) => {
      await expect(run({ Each: distributedMap() }, { key: "k.json" }, {}, { readItems })).rejects.toMatchObject({
        error: "States.ItemReaderFailed",
        cause: expect.stringContaining("k.json"),
      });
    },
  );

  it("hides a child's error from the workflow, but not from the caller", async () => {
    const states = { Each: distributedMap(catchAll("Failed")), Failed: { Type: "Fail", CausePath: "$.failure.Cause" } };
    const Work = () => Promise.reject(named("RunError", "The disk is full."));
    const failed = await run(states, { key: "k", items: [1] }, { Work }).catch((error) => error);
    expect(failed.cause).toBe("The specified tolerated failure threshold was exceeded");
    expect(failed.childFailure).toMatchObject({ error: "RunError", cause: expect.stringContaining("disk is full") });
  });

  it("runs 20,000 items in a plain Node process with no warning, and does not keep them in memory", async () => {
    const args = ["--import", "tsx", "--expose-gc", join(import.meta.dirname, "wide-map.ts")];
    const { stdout, stderr } = await promisify(execFile)(process.execPath, args);
    const { invocations, listeners, keptBytesPerItem } = JSON.parse(stdout);
    expect({ stderr, invocations, listeners }).toEqual({ stderr: "", invocations: 20_000, listeners: 0 });
    expect(keptBytesPerItem).toBeLessThan(100);
  });
});

describe("a Parallel", () => {
  it("runs its branches at once, and returns their results in order", async () => {
    const { Work } = waitingFor(2);
    const handlers = { A: () => Work().then(() => sleep(10, "a")), B: () => Work().then(() => "b") };
    expect(await run({ Both: parallel([{ A: task("A") }, { B: task("B") }]) }, {}, handlers)).toEqual(["a", "b"]);
  });

  it("stops the other branches before its Catch runs", async () => {
    const log = [];
    const handlers = {
      Break: () => sleep(5).then(() => Promise.reject(named("RunError"))),
      Slow: () => sleep(60).then(() => log.push("Slow")),
      Never: () => log.push("Never"),
      Record: ({ failure }) => log.push(failure.Error),
    };
    const branches = [{ Break: task("Break") }, { Slow: task("Slow"), Never: task("Never") }];
    await run({ Both: parallel(branches, catchAll("Record")), Record: task("Record") }, {}, handlers);
    expect(log).toEqual(["Slow", "RunError"]);
  });
});
