import { range, uniq } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { runNightlyStep } from "../../../src/aws/nightly/index.ts";
import { listScheduled, schedule } from "../../../src/aws/nightly/scheduled-tasks.ts";
import { subjectOf, textOf } from "../../../src/aws/notice.ts";
import { readMonth } from "../../../src/budget/month.ts";
import { ModelError } from "../../../src/models/model.ts";
import { requestKey } from "../../../src/models/request-key.ts";
import { promoteVersion, rollBack } from "../../../src/versions/choices.ts";
import { DAY_MS, NOTHING, nightlyWorld, scheduledTask } from "../../support/nightly-harness.ts";
import { isReflection, textOf as rowIn, scriptedModels, ticketsCsv } from "../../support/scripted-task.ts";

const PREFIX = "tasks/routing/";
const moreRows = (rows = 16) => ({ "train.csv": ticketsCsv("train", rows) });
const iso = (world) => new Date(world.clock.now).toISOString();

async function afterFirstRun(settings = {}) {
  const world = nightlyWorld();
  await world.upload(scheduledTask(settings));
  return world;
}

/** Tasks that have run once and have changed since. */
async function changedTasks(names, options = {}) {
  const world = nightlyWorld(options);
  for (const name of names) {
    await world.upload(scheduledTask({ name, test: 8 }), `tasks/${name}/`);
    await world.upload(moreRows(), `tasks/${name}/`);
  }
  return world;
}

describe("an upload of a scheduled task", () => {
  test("runs at once the first time, with its own seed, and after that waits for the tick", async () => {
    const world = await afterFirstRun({ seed: 7 });
    expect((await world.snapshotOf(world.runs[0])).task.seed).toBe(7);
    expect((await world.current()).version).toBe(1);
    await world.upload(moreRows());
    expect(world.runs).toHaveLength(1);
    expect(world.intakes.at(-1).output).toEqual({ skipped: "The task waits for the nightly tick." });
  });

  test("is refused at once when it is bad, once only, and the schedule outlasts the mistake", async () => {
    const world = await afterFirstRun();
    await world.upload({ "train.csv": "text,label\nabout hats,red\n" });
    expect(await world.errorsOf()).toMatch(/train\.csv/);
    expect(world.notices.topic.at(-1).status).toBe("refused");
    expect(await world.night(2)).toEqual(NOTHING);
    await world.upload(moreRows());
    expect(await world.errorsOf()).toBeUndefined();
    expect((await world.night()).runs).toHaveLength(1);
  });

  test("that is still arriving at the tick is read whole, and both have their effect", async () => {
    const world = await afterFirstRun();
    world.send(world.bucket.put(`${PREFIX}train.csv`, ticketsCsv("train", 16)));
    await world.pass(1);
    world.nightly.invoke = (event, ports) => {
      if (event.step === "PlanNight") world.bucket.put(`${PREFIX}test.csv`, ticketsCsv("test", 56));
      return runNightlyStep(event, ports);
    };
    await world.tick();
    expect(world.runs).toHaveLength(2);
    expect((await world.snapshotOf(world.runs[1])).rows).toMatchObject({ train: 16, test: 56 });
  });

  test("from espo run --cloud runs at once, and schedules nothing", async () => {
    const world = nightlyWorld();
    await world.submit(scheduledTask());
    expect(world.runs).toHaveLength(1);
    expect(await listScheduled(world.ports.records)).toEqual([]);
  });
});

describe("a night", () => {
  test("runs each day's new file with a new seed, and reuses stored replies", async () => {
    const data = { train: "days", validation: "validation.csv", test: "test.csv" };
    const world = nightlyWorld();
    await world.upload({ ...scheduledTask({ data }), "days/0.csv": ticketsCsv("train", 8) });
    const seeds = [0];
    for (const day of [1, 2]) {
      await world.upload({ [`days/${day}.csv`]: ticketsCsv("train", 8, 8 * day) });
      const { results, requests } = await world.night();
      expect(results).toMatchObject([{ status: "completed", rows: { train: 8 * (day + 1) } }]);
      const { prompt } = results[0].baseline;
      const asked = requests.filter((request) => request.system === prompt && rowIn(request).startsWith("train"));
      expect(asked).toHaveLength(8);
      seeds.push(results[0].seed);
    }
    expect(uniq(seeds)).toHaveLength(3);
    expect(await world.night()).toEqual(NOTHING);
  });

  test("starts nothing for an unchanged task, after a promotion, a rollback or the same upload again", async () => {
    const world = await afterFirstRun();
    expect(await world.night(6)).toEqual(NOTHING);
    await promoteVersion(world.ports, "routing", 2, { at: iso(world) });
    expect(await world.night()).toEqual(NOTHING);
    await rollBack(world.ports, "routing", iso(world));
    await world.upload(scheduledTask());
    expect(await world.night()).toEqual(NOTHING);
    expect((await world.current()).version).toBe(1);
  });

  test("resumes a failed run the next night, not on a repeat of its tick, and pays for no reply twice", async () => {
    const world = await afterFirstRun();
    await world.upload(moreRows());
    world.script.respond = (request) => {
      if (isReflection(request)) throw new ModelError("The key was refused.");
      return scriptedModels(request);
    };
    const tick = Math.ceil(world.clock.now / DAY_MS) * DAY_MS;
    const failed = await world.night();
    expect(failed.notices).toMatchObject([{ status: "failed", promotion: null }]);
    world.script.respond = scriptedModels;
    await world.tick(tick);
    expect(world.runs).toHaveLength(2);

    const resumed = await world.night();
    expect(resumed.results).toMatchObject([{ runId: failed.runs[0].input.runId, status: "completed" }]);
    const paidFor = failed.requests.filter((request) => !isReflection(request)).map(requestKey);
    expect(paidFor).not.toEqual([]);
    expect(resumed.requests.filter((request) => paidFor.includes(requestKey(request)))).toEqual([]);
  });

  test("leaves a stopped run alone until its task is uploaded again", async () => {
    const world = await afterFirstRun();
    await world.upload(moreRows());
    world.nightly.finish = (execution) => world.end(execution, "ABORTED");
    const { runs } = await world.night();
    world.nightly.finish = world.execute;
    expect(await world.night()).toEqual(NOTHING);
    await world.upload(moreRows());
    expect((await world.night()).results).toMatchObject([{ runId: runs[0].input.runId, status: "completed" }]);
  });

  test("ends for a task whose schedule is removed, and the removal itself runs nothing", async () => {
    const world = await afterFirstRun();
    await world.upload(moreRows());
    await world.night();
    await world.upload({ ...scheduledTask({ schedule: "none" }), ...moreRows() });
    expect(world.runs).toHaveLength(2);
    const intakes = world.intakes.length;
    expect(await world.night(8)).toEqual(NOTHING);
    expect(world.intakes).toHaveLength(intakes);
  });

  test("ends for a folder that is deleted", async () => {
    const world = await afterFirstRun();
    for (const name of Object.keys(scheduledTask())) world.bucket.remove(PREFIX + name);
    expect(await world.night(8)).toEqual(NOTHING);
    expect(await listScheduled(world.ports.records)).toEqual([]);
  });

  test("refuses a tick in the future, which would hold back the real ones", async () => {
    const world = nightlyWorld();
    await expect(world.tick(world.clock.now + DAY_MS)).rejects.toMatchObject({ error: "RunError" });
  });
});

describe("several tasks", () => {
  test("run two at a time and once each, though the tick comes twice and each step runs twice", async () => {
    const world = await changedTasks(["a", "b", "c"]);
    world.nightly.invoke = async (event, ports) =>
      (await Promise.all([1, 2].map(() => runNightlyStep(event, ports))))[0];
    const time = world.clock.now;
    expect(await Promise.all([world.tick(time), world.tick(time)])).toEqual([{ tasks: 3 }, { tasks: 3 }]);
    expect(
      world.runs
        .slice(3)
        .map(({ name, status }) => [name[0], status])
        .sort(),
    ).toEqual(["a", "b", "c"].map((name) => [name, "SUCCEEDED"]));
    expect(world.nightly.mostAtOnce).toBe(2);
  });

  test("go on when one cannot be reached; the night then fails, and that task goes first the next night", async () => {
    const world = await changedTasks(["a", "b", "c"], { lanes: 1 });
    world.nightly.invoke = (event, ports) =>
      event.state.prefix === "tasks/b/" ? Promise.reject(new Error("Down.")) : runNightlyStep(event, ports);
    await expect(world.night()).rejects.toMatchObject({ cause: expect.stringMatching(/1 of 3 tasks.*tasks\/b\//) });
    expect(world.runs.slice(3).map(({ name }) => name[0])).toEqual(["a", "c"]);
    world.nightly.invoke = runNightlyStep;
    await world.upload(moreRows(24), "tasks/a/");
    expect((await world.night()).results.map(({ name }) => name)).toEqual(["b", "a"]);
  });

  test("stay within the month's money together", async () => {
    const world = await changedTasks(["a", "b", "c", "d"], { lanes: 4, limits: { maxMonthlyCostUsd: 12 } });
    world.nightly.finish = (execution) => world.complete(execution, 3);
    const { runs, notices } = await world.night();
    expect([runs.length, world.nightly.mostAtOnce]).toEqual([3, 2]);
    expect(notices.filter(({ status }) => status === "refused")).toHaveLength(1);
    expect((await readMonth(world.ports.records, world.clock.now)).spentUsd).toBeCloseTo(9 + world.billedUsd());
  });

  test("by the hundred add no step to the night's own history", async () => {
    const world = nightlyWorld({ lanes: 8 });
    for (const n of range(200)) {
      await schedule(world.ports.records, { prefix: `tasks/${n}/`, name: `${n}`, seen: "", uploadedAt: 0 });
    }
    world.ports.intakes.describe = async () => ({ status: "SUCCEEDED" });
    const ownSteps = [];
    world.nightly.invoke = (event, ports) => {
      if (!event.state.prefix) ownSteps.push(event.step);
      return runNightlyStep(event, ports);
    };
    expect(await world.tick()).toEqual({ tasks: 200 });
    expect(ownSteps).toEqual(["PlanNight", "CloseNight"]);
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
  expect(subjectOf(notice)).toBe(`espo: routing finished (better, ${promotion.outcome})`);
  expect(textOf(notice)).toMatch(text);
});
