import { range, uniq } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { runNightlyState } from "../../../src/aws/nightly/index.ts";
import { listScheduled, scheduleTask } from "../../../src/aws/nightly/scheduled-tasks.ts";
import { noticeSubject, noticeText } from "../../../src/aws/notice.ts";
import { readMonth } from "../../../src/budget/month.ts";
import { ModelError } from "../../../src/models/model.ts";
import { requestKey } from "../../../src/models/request-key.ts";
import { promoteVersion, rollBack } from "../../../src/versions/user-actions.ts";
import { DAY_MS, NOTHING, nightlyHarness, scheduledTask } from "../../support/nightly-harness.ts";
import { isReflection, textOf as rowIn, scriptedModels, ticketsCsv } from "../../support/scripted-task.ts";

const PREFIX = "tasks/routing/";
const moreRows = (rows = 16) => ({ "train.csv": ticketsCsv("train", rows) });
const iso = (harness) => new Date(harness.clock.now).toISOString();

async function afterFirstRun(settings = {}) {
  const harness = nightlyHarness();
  await harness.upload(scheduledTask(settings));
  return harness;
}

/** Tasks that have run once and have changed since. */
async function changedTasks(names, options = {}) {
  const harness = nightlyHarness(options);
  for (const name of names) {
    await harness.upload(scheduledTask({ name, test: 8 }), `tasks/${name}/`);
    await harness.upload(moreRows(), `tasks/${name}/`);
  }
  return harness;
}

describe("an upload of a scheduled task", () => {
  test("runs at once the first time, with its own seed, and after that waits for the nightly execution", async () => {
    const harness = await afterFirstRun({ seed: 7 });
    expect((await harness.snapshotOf(harness.runs[0])).task.seed).toBe(7);
    expect((await harness.current()).version).toBe(1);
    await harness.upload(moreRows());
    expect(harness.runs).toHaveLength(1);
    expect(harness.intakes.at(-1).output).toEqual({ skipped: "The task waits for the nightly execution." });
  });

  test("is rejected at once, and only once, when it is invalid, and the task stays scheduled", async () => {
    const harness = await afterFirstRun();
    await harness.upload({ "train.csv": "text,label\nabout hats,red\n" });
    expect(await harness.errorsOf()).toMatch(/train\.csv/);
    expect(harness.notices.topic.at(-1).status).toBe("refused");
    expect(await harness.runNightlyAfter(2)).toEqual(NOTHING);
    await harness.upload(moreRows());
    expect(await harness.errorsOf()).toBeUndefined();
    expect((await harness.runNightlyAfter()).runs).toHaveLength(1);
  });

  test("that is still arriving when the nightly execution starts is read whole, and starts one run", async () => {
    const harness = await afterFirstRun();
    harness.send(harness.bucket.put(`${PREFIX}train.csv`, ticketsCsv("train", 16)));
    await harness.advanceSeconds(1);
    harness.nightly.invoke = (event, ports) => {
      if (event.handler === "PlanNightlyRun") harness.bucket.put(`${PREFIX}test.csv`, ticketsCsv("test", 56));
      return runNightlyState(event, ports);
    };
    await harness.runNightly();
    expect(harness.runs).toHaveLength(2);
    expect((await harness.snapshotOf(harness.runs[1])).rows).toMatchObject({ train: 16, test: 56 });
  });

  test("from espo run --cloud runs at once, and schedules nothing", async () => {
    const harness = nightlyHarness();
    await harness.submit(scheduledTask());
    expect(harness.runs).toHaveLength(1);
    expect(await listScheduled(harness.ports.records)).toEqual([]);
  });
});

describe("the nightly execution", () => {
  test("runs each day's new file with a new seed, and reuses stored replies", async () => {
    const data = { train: "days", validation: "validation.csv", test: "test.csv" };
    const harness = nightlyHarness();
    await harness.upload({ ...scheduledTask({ data }), "days/0.csv": ticketsCsv("train", 8) });
    const seeds = [0];
    for (const day of [1, 2]) {
      await harness.upload({ [`days/${day}.csv`]: ticketsCsv("train", 8, 8 * day) });
      const { results, requests } = await harness.runNightlyAfter();
      expect(results).toMatchObject([{ status: "completed", rows: { train: 8 * (day + 1) } }]);
      const { prompt } = results[0].baseline;
      const asked = requests.filter((request) => request.system === prompt && rowIn(request).startsWith("train"));
      expect(asked).toHaveLength(8);
      seeds.push(results[0].seed);
    }
    expect(uniq(seeds)).toHaveLength(3);
    expect(await harness.runNightlyAfter()).toEqual(NOTHING);
  });

  test("starts nothing for an unchanged task, after a promotion, a rollback or the same upload again", async () => {
    const harness = await afterFirstRun();
    expect(await harness.runNightlyAfter(6)).toEqual(NOTHING);
    await promoteVersion(harness.ports, "routing", 2, { at: iso(harness) });
    expect(await harness.runNightlyAfter()).toEqual(NOTHING);
    await rollBack(harness.ports, "routing", iso(harness));
    await harness.upload(scheduledTask());
    expect(await harness.runNightlyAfter()).toEqual(NOTHING);
    expect((await harness.current()).version).toBe(1);
  });

  test("resumes a failed run the next day, not when the same event is repeated, and pays for no reply twice", async () => {
    const harness = await afterFirstRun();
    await harness.upload(moreRows());
    harness.script.respond = (request) => {
      if (isReflection(request)) throw new ModelError("The key was rejected.");
      return scriptedModels(request);
    };
    const scheduledTime = Math.ceil(harness.clock.now / DAY_MS) * DAY_MS;
    const failed = await harness.runNightlyAfter();
    expect(failed.notices).toMatchObject([{ status: "failed", promotion: null }]);
    harness.script.respond = scriptedModels;
    await harness.runNightly(scheduledTime);
    expect(harness.runs).toHaveLength(2);

    const resumed = await harness.runNightlyAfter();
    expect(resumed.results).toMatchObject([{ runId: failed.runs[0].input.runId, status: "completed" }]);
    const paidFor = failed.requests.filter((request) => !isReflection(request)).map(requestKey);
    expect(paidFor).not.toEqual([]);
    expect(resumed.requests.filter((request) => paidFor.includes(requestKey(request)))).toEqual([]);
  });

  test("leaves a stopped run alone until its task is uploaded again", async () => {
    const harness = await afterFirstRun();
    await harness.upload(moreRows());
    harness.nightly.finish = (execution) => harness.end(execution, "ABORTED");
    const { runs } = await harness.runNightlyAfter();
    harness.nightly.finish = harness.execute;
    expect(await harness.runNightlyAfter()).toEqual(NOTHING);
    await harness.upload(moreRows());
    expect((await harness.runNightlyAfter()).results).toMatchObject([
      { runId: runs[0].input.runId, status: "completed" },
    ]);
  });

  test("skips a task whose schedule is removed, and the removal itself runs nothing", async () => {
    const harness = await afterFirstRun();
    await harness.upload(moreRows());
    await harness.runNightlyAfter();
    await harness.upload({ ...scheduledTask({ schedule: "none" }), ...moreRows() });
    expect(harness.runs).toHaveLength(2);
    const intakes = harness.intakes.length;
    expect(await harness.runNightlyAfter(8)).toEqual(NOTHING);
    expect(harness.intakes).toHaveLength(intakes);
  });

  test("unschedules a task whose folder is deleted", async () => {
    const harness = await afterFirstRun();
    for (const name of Object.keys(scheduledTask())) harness.bucket.remove(PREFIX + name);
    expect(await harness.runNightlyAfter(8)).toEqual(NOTHING);
    expect(await listScheduled(harness.ports.records)).toEqual([]);
  });

  test("rejects a scheduled time in the future, which would block later executions", async () => {
    const harness = nightlyHarness();
    await expect(harness.runNightly(harness.clock.now + DAY_MS)).rejects.toMatchObject({ error: "RunError" });
  });
});

describe("several tasks", () => {
  test("run two at a time and once each, even if the schedule fires twice and each handler runs twice", async () => {
    const harness = await changedTasks(["a", "b", "c"]);
    harness.nightly.invoke = async (event, ports) =>
      (await Promise.all([1, 2].map(() => runNightlyState(event, ports))))[0];
    const time = harness.clock.now;
    expect(await Promise.all([harness.runNightly(time), harness.runNightly(time)])).toEqual([
      { tasks: 3 },
      { tasks: 3 },
    ]);
    expect(
      harness.runs
        .slice(3)
        .map(({ name, status }) => [name[0], status])
        .sort(),
    ).toEqual(["a", "b", "c"].map((name) => [name, "SUCCEEDED"]));
    expect(harness.nightly.maxRunsAtOnce).toBe(2);
  });

  test("continue when one cannot be reached; the execution then fails, and that task goes first the next day", async () => {
    const harness = await changedTasks(["a", "b", "c"], { workers: 1 });
    harness.nightly.invoke = (event, ports) =>
      event.state.prefix === "tasks/b/" ? Promise.reject(new Error("Down.")) : runNightlyState(event, ports);
    await expect(harness.runNightlyAfter()).rejects.toMatchObject({
      cause: expect.stringMatching(/1 of 3 tasks.*tasks\/b\//),
    });
    expect(harness.runs.slice(3).map(({ name }) => name[0])).toEqual(["a", "c"]);
    harness.nightly.invoke = runNightlyState;
    await harness.upload(moreRows(24), "tasks/a/");
    expect((await harness.runNightlyAfter()).results.map(({ name }) => name)).toEqual(["b", "a"]);
  });

  test("stay within the monthly limit together", async () => {
    const harness = await changedTasks(["a", "b", "c", "d"], { workers: 4, limits: { maxMonthlyCostUsd: 12 } });
    harness.nightly.finish = (execution) => harness.complete(execution, 3);
    const { runs, notices } = await harness.runNightlyAfter();
    expect([runs.length, harness.nightly.maxRunsAtOnce]).toEqual([3, 2]);
    expect(notices.filter(({ status }) => status === "refused")).toHaveLength(1);
    expect((await readMonth(harness.ports.records, harness.clock.now)).spentUsd).toBeCloseTo(9 + harness.billedUsd());
  });

  test("add no state to the parent execution's history, even when there are 200", async () => {
    const harness = nightlyHarness({ workers: 8 });
    for (const n of range(200)) {
      await scheduleTask(harness.ports.records, { prefix: `tasks/${n}/`, name: `${n}`, seen: "", uploadedAt: 0 });
    }
    harness.ports.intakes.describe = async () => ({ status: "SUCCEEDED" });
    const parentHandlers = [];
    harness.nightly.invoke = (event, ports) => {
      if (!event.state.prefix) parentHandlers.push(event.handler);
      return runNightlyState(event, ports);
    };
    expect(await harness.runNightly()).toEqual({ tasks: 200 });
    expect(parentHandlers).toEqual(["PlanNightlyRun", "CloseNightlyRun"]);
  });
});

test.each([
  [
    "manual",
    { outcome: "proposed", current: 1, command: "espo prompt promote routing 2 --cloud" },
    /To promote it: espo/,
  ],
  ["auto", { outcome: "promoted", current: 2, command: null }, /Promotion: Version 2 was promoted\.\nCost/],
])("with promote: %s, the notice says what became of the winner", async (promote, promotion, text) => {
  const [notice] = (await afterFirstRun({ promote })).notices.topic;
  expect(notice.promotion).toEqual({ ...promotion, version: 2, held: null });
  expect(noticeSubject(notice)).toBe(`espo: routing finished (better, ${promotion.outcome})`);
  expect(noticeText(notice)).toMatch(text);
});
