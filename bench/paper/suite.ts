/** Runs one comparison for each task, with one cap for all of them. */
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { sumBy } from "es-toolkit";
import { compareOnLaptop } from "../../cli/compare/comparison.ts";
import { comparisonPage } from "../../cli/compare/page.ts";
import { workloadOf } from "../../cli/compare/plan.ts";
import { type ComparisonEstimate, estimateComparison } from "../../cli/compare/shares.ts";
import { spentSentence, unansweredSentences } from "../../cli/compare/words.ts";
import type { LaptopOptions } from "../../cli/laptop.ts";
import { indented, oneLine, terminalTable } from "../../cli/terminal.ts";
import { InputError } from "../../src/base/errors.ts";
import { dollars, wholeNumber } from "../../src/base/format.ts";
import type { LoadedTask } from "../../src/task/task.ts";
import { EXPERIMENTS, type Experiment } from "./experiments.ts";
import type { SuiteOptions } from "./options.ts";
import { preparePaperTask } from "./prepare.ts";
import type { DataSetOutcome } from "./tables.ts";

interface PlannedTask {
  set: string;
  loaded: LoadedTask;
  estimate: ComparisonEstimate;
}

export interface SuiteEnvironment extends LaptopOptions {
  signal: AbortSignal;
  /** Called before anything is spent. */
  showEstimate(text: string): void;
}

const roundedUp = (usd: number) => dollars(Math.ceil(100 * usd) / 100);
const minCapUsd = (plans: PlannedTask[]) => sumBy(plans, ({ estimate }) => estimate.minCap.usd);
const ampleUsd = (plans: PlannedTask[]) => sumBy(plans, ({ estimate }) => estimate.recommendedCapUsd);

function estimateLines(plans: PlannedTask[], cap: number | undefined): string[] {
  const line = (name: string, group: PlannedTask[]) => [
    name,
    wholeNumber(sumBy(group, ({ estimate }) => estimate.calls)),
    dollars(sumBy(group, ({ estimate }) => estimate.usd)),
    roundedUp(minCapUsd(group)),
    roundedUp(ampleUsd(group)),
  ];
  const rows = [
    ["", "calls", "cost", "least cap", "ample cap"],
    ...plans.map((plan) => line(plan.set, [plan])),
    line("all", plans),
  ];
  return [
    "The estimate, assuming that runs share no replies:",
    ...indented(terminalTable(rows, 1)),
    ...(cap === undefined ? [] : [`The cap is ${dollars(cap)} for all tasks together.`]),
  ];
}

/**
 * Returns one task's share of the cap: its minimum, plus a share of the remainder in proportion to its extra need.
 * The share does not depend on what has been spent, so a resumed suite finds the same runs.
 */
function taskCapOf(plan: PlannedTask, plans: PlannedTask[], cap: number): number {
  const extraUsd = (group: PlannedTask[]) => ampleUsd(group) - minCapUsd(group);
  return (
    minCapUsd([plan]) + (extraUsd(plans) > 0 ? ((cap - minCapUsd(plans)) * extraUsd([plan])) / extraUsd(plans) : 0)
  );
}

function describe(experiment: Experiment, outcomes: DataSetOutcome[], maxCostUsd: number): string {
  const total = (key: keyof DataSetOutcome["compared"]["spent"]) =>
    sumBy(outcomes, ({ compared }) => compared.spent[key]);
  const spent = {
    calls: total("calls"),
    costUsd: total("costUsd"),
    unconfirmedCalls: total("unconfirmedCalls"),
    unconfirmedUsd: total("unconfirmedUsd"),
  };
  const notes = outcomes.flatMap(({ set, compared }) =>
    [...unansweredSentences(compared), ...compared.notes].map((note) => oneLine(`${set}: ${note}`)),
  );
  return [...notes, ...experiment.describe(outcomes), "", spentSentence({ spent, maxCostUsd }), ""].join("\n");
}

/** Returns the tables, or only the estimate if `options.estimate` is set. */
export async function runSuite(options: SuiteOptions, laptop: SuiteEnvironment): Promise<string> {
  const notify = (text: string) => laptop.onProgress?.({ type: "notice", text });
  const experiment: Experiment = EXPERIMENTS[options.experiment];
  const lineup = { entries: experiment.entries(options), seeds: options.seeds };
  const plans: PlannedTask[] = [];
  for (const set of options.tasks ?? experiment.tasks) {
    notify(`Reading the rows of ${set}.`);
    const loaded = await preparePaperTask(set, options, laptop.signal);
    plans.push({ set, loaded, estimate: estimateComparison(await workloadOf(undefined, loaded, lineup)) });
  }
  const estimate = `${estimateLines(plans, options.maxCost).join("\n")}\n`;
  if (options.estimate) return estimate;
  laptop.showEstimate(estimate);

  const cap = options.maxCost ?? 0;
  if (cap < minCapUsd(plans)) {
    const cause =
      options.maxCost === undefined ? "These models cost money, and there is no cap." : "The cap is too small.";
    const fix = `Give at least ${roundedUp(minCapUsd(plans))}. Below ${roundedUp(ampleUsd(plans))}, runs may be cut short.`;
    throw new InputError([{ file: "--max-cost", cause, fix }]);
  }
  const outcomes: DataSetOutcome[] = [];
  const basePath = join(options.out, `${options.experiment}-${options.start}`);
  for (const plan of plans) {
    const task = { ...plan.loaded.task, maxCostUsd: taskCapOf(plan, plans, cap) };
    notify(`Task ${outcomes.length + 1} of ${plans.length}: ${plan.set}.`);
    const compared = await compareOnLaptop({ ...plan.loaded, task }, lineup, laptop);
    await writeFile(`${basePath}-${plan.set}.html`, comparisonPage(compared));
    outcomes.push({ set: plan.set, task, compared });
  }
  const tables = describe(experiment, outcomes, cap);
  await writeFile(`${basePath}.txt`, tables);
  await writeFile(
    `${basePath}.json`,
    `${JSON.stringify(Object.fromEntries(outcomes.map(({ set, compared }) => [set, compared])), null, 2)}\n`,
  );
  return `${tables}The tables, their data and a page for each task are in ${basePath}*\n`;
}
