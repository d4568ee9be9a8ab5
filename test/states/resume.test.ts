import { countBy, pick, range } from "es-toolkit";
import { expect, test } from "vitest";
import { seededRandom } from "../../src/base/random.ts";
import { requestKey } from "../../src/models/request-key.ts";
import { runState } from "../../src/states/index.ts";
import { withoutUsage } from "../support/laptop-run.ts";
import { memoryHarness } from "../support/memory-run.ts";
import { STARTING_PROMPT, writeFiles } from "../support/scripted-task.ts";

const settings = { train: 8, validation: 6, test: 10, concurrency: 4, optimizer: { strategies: 2, rounds: 1 } };
const never = new Promise(() => {});

/** Kills the run at the first write for which `fatal` is true. Later writes and calls hang, so nothing cleans up. */
function runUntil(harness, fatal) {
  const { records, files, models } = harness.ports;
  return new Promise((resolve, reject) => {
    let dead = false;
    const guard =
      (act, nameOf = undefined) =>
      (...args) => {
        dead ||= nameOf !== undefined && fatal(nameOf(args[0]));
        if (!dead) return act(...args);
        // Let the calls in flight finish first. Their replies are never stored.
        setImmediate(resolve);
        return never;
      };
    const ports = {
      records: { ...records, put: guard(records.put, (key) => key.sort) },
      files: { ...files, write: guard(files.write, (path) => path) },
      models: { ...models, send: guard(models.send) },
    };
    harness.run({ ports }).then(resolve, reject);
  });
}

const atWrite = (last) => {
  let writes = 0;
  return () => ++writes === last;
};

const repeats = (harness) => harness.requests.length - Object.keys(countBy(harness.requests, requestKey)).length;

test("a run killed at any point and started again gives the result of an uninterrupted one", async () => {
  // The first run loads screening's word lists. That staggers its workers, and so changes its number of writes.
  await memoryHarness({ settings }).run();
  const writes = [];
  const clean = await runUntil(memoryHarness({ settings }), (name) => void writes.push(name));
  // The first write of each kind, the last few, and a seeded sample of the rest.
  const kinds = writes.map((name) => name.replace(/^reply#.*/, "own reply").replace(/#c?\d.*|-\d.*/, ""));
  const random = seededRandom("kills");
  const points = new Set([
    ...kinds.map((kind) => kinds.indexOf(kind) + 1),
    ...range(4).map((back) => writes.length - back),
    ...range(10).map(() => 1 + Math.floor(random() * writes.length)),
  ]);
  expect(points.size).toBeGreaterThan(30);

  for (const point of points) {
    const harness = memoryHarness({ settings });
    expect(await runUntil(harness, atWrite(point))).toBeUndefined();
    const result = await harness.run();
    const where = `killed at write ${point}, ${writes[point - 1]}`;
    expect(withoutUsage(result), where).toEqual(withoutUsage(clean));
    expect(repeats(harness), where).toBeLessThanOrEqual(settings.concurrency);
    expect(result.usage.costUsd, where).toBeCloseTo(clean.usage.costUsd, 7);
    expect(result.usage.costUsd + result.usage.unconfirmedUsd + 1e-7, where).toBeGreaterThan(harness.billedUsd());
  }
});

test("so does a run killed at any decision up to the end of a race of several rungs", async () => {
  const racing = { ...settings, train: 32, optimizer: { rounds: 0 } };
  const writes = [];
  const clean = await runUntil(memoryHarness({ settings: racing }), (name) => void writes.push(name));
  const decisions = writes.filter((name) => /^(adaptive|diagnosis|training-heat#.*)$/.test(name));
  expect(decisions).toEqual(expect.arrayContaining(["adaptive", "training-heat#0#1"]));

  for (const decision of decisions) {
    const harness = memoryHarness({ settings: racing });
    expect(await runUntil(harness, (name) => name === decision)).toBeUndefined();
    expect(withoutUsage(await harness.run()), decision).toEqual(withoutUsage(clean));
    expect(repeats(harness), decision).toBeLessThanOrEqual(settings.concurrency);
  }
});

test("a run killed again and again still finishes, and every lost call counts against the cap", async () => {
  const harness = memoryHarness({ settings });
  let kills = 0;
  let result = await runUntil(harness, atWrite(45));
  while (!result && ++kills < 30) result = await runUntil(harness, atWrite(45));
  expect(kills).toBeGreaterThan(3);
  expect(withoutUsage(result)).toEqual(withoutUsage(await memoryHarness({ settings }).run()));
  expect(result.usage.unconfirmedCalls).toBeGreaterThanOrEqual(repeats(harness));
});

test("a run killed after Propose repeats no call, even after reuseRepliesDays has passed", async () => {
  const harness = memoryHarness({ settings });
  await runUntil(harness, (name) => name === "generation#0");
  harness.clock.now += 30 * 86_400_000;
  expect(await harness.run()).toEqual(await memoryHarness({ settings }).run());
  expect(repeats(harness)).toBe(0);
});

test.each([
  ["prompt.md", `${STARTING_PROMPT} Be brief.`],
  ["validation.csv", "text,answer\nnew ticket about eggs,green\n"],
])("an edit to %s after a kill starts a new run", async (file, text) => {
  const harness = memoryHarness({ settings });
  await runUntil(harness, (name) => name === "generation#0");
  writeFiles(harness.folder, { [file]: text });
  const fresh = await memoryHarness({ settings, files: { [file]: text } }).run();
  // The baseline may differ: the killed run's prompt has become the current version.
  const search = (result) => pick(result, ["runId", "diagnosis", "candidates", "winner"]);
  expect(search(await harness.run())).toEqual(search(fresh));
  expect(await harness.ports.records.query("runs")).toHaveLength(2);
});

test("an edit during a run does not affect it", async () => {
  const harness = memoryHarness({ settings });
  const editing = (event, ports) => {
    writeFiles(harness.folder, { "prompt.md": "Edited.", "test.csv": "" });
    return runState(event, ports);
  };
  expect(await harness.run({ invokeState: editing })).toEqual(await memoryHarness({ settings }).run());
});
