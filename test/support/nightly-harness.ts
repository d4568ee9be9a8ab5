/** An intake harness with the nightly workflow. Whenever a night waits, the runs that have started go to their end. */
import pLimit from "p-limit";
import { runWorkflow } from "../../cli/engine/run-workflow.ts";
import { nightlyEvent, runNightlyState } from "../../src/aws/nightly/index.ts";
import { readResult } from "../../src/results/result-file.ts";
import { currentPath } from "../../src/versions/current-version.ts";
import definition from "../../statemachines/nightly.asl.json" with { type: "json" };
import { intakeHarness } from "./intake-harness.ts";
import { taskFiles } from "./scripted-task.ts";

export const DAY_MS = 86_400_000;

export function scheduledTask(settings = {}) {
  const optimizer = { strategies: 1, rounds: 0, resamples: 2 };
  return taskFiles({ schedule: "nightly", train: 8, validation: 8, test: 48, optimizer, ...settings });
}

export function nightlyHarness({ workers = 2, ...options } = {}) {
  const harness = intakeHarness(options);
  const { clock, ports } = harness;
  const inTurn = pLimit(1);
  const nightly = {
    mostAtOnce: 0,
    invoke: (event, ports): Promise<unknown> => runNightlyState(event, ports),
    finish: (execution): Promise<unknown> => harness.execute(execution),
  };

  async function finishRuns() {
    const running = harness.runs.filter(({ status }) => status === "RUNNING");
    nightly.mostAtOnce = Math.max(nightly.mostAtOnce, running.length);
    await Promise.all(running.map(nightly.finish));
  }
  async function invoke(_name, event) {
    const move = (await nightly.invoke(nightlyEvent.parse(event), { ...ports, workers })) as { waitSeconds?: number };
    if (move.waitSeconds) await inTurn(() => finishRuns().then(() => harness.pass(move.waitSeconds)));
    return move;
  }
  const readItems = async (path) => JSON.parse(await ports.files.read(path));
  const tick = (time = clock.now) =>
    runWorkflow(definition, { tick: new Date(time).toISOString() }, { invoke, readItems, timeScale: 0 });

  return {
    ...harness,
    nightly,
    tick,
    async upload(files = scheduledTask(), prefix = undefined) {
      await harness.sync(files, prefix);
      await finishRuns();
    },
    /** Ticks at the midnight that many days on, and gives what that night started, asked and sent. */
    async night(daysOn = 1) {
      const before = [harness.runs.length, harness.requests.length, harness.notices.topic.length];
      clock.now = (Math.floor(clock.now / DAY_MS) + daysOn) * DAY_MS;
      await tick();
      const runs = harness.runs.slice(before[0]);
      const results = await Promise.all(runs.map(async (run) => readResult(ports.files, await harness.recordOf(run))));
      return {
        runs,
        results,
        requests: harness.requests.slice(before[1]),
        notices: harness.notices.topic.slice(before[2]),
      };
    },
    current: async (name = "routing") => JSON.parse(await ports.files.read(currentPath(name))),
  };
}

export const NOTHING = { runs: [], results: [], requests: [], notices: [] };
