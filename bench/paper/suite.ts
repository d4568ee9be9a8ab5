/** One comparison for each task, under one cap. */
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { sumBy } from "es-toolkit";
import { compareOnLaptop } from "../../cli/compare/comparison.ts";
import { comparisonPage } from "../../cli/compare/page.ts";
import { workloadOf } from "../../cli/compare/plan.ts";
import { type Estimate, estimateOf } from "../../cli/compare/shares.ts";
import { spentSentence, zeroSentences } from "../../cli/compare/words.ts";
import type { LaptopOptions } from "../../cli/laptop.ts";
import { indented, oneLine, table } from "../../cli/terminal.ts";
import { InputError } from "../../src/base/errors.ts";
import { dollars } from "../../src/base/format.ts";
import { whole } from "../../src/report/measures.ts";
import type { LoadedTask } from "../../src/task/task.ts";
import { EXPERIMENTS, type Experiment } from "./experiments.ts";
import type { SuiteOptions } from "./options.ts";
import { prepareTask } from "./prepare.ts";
import type { Outcome } from "./tables.ts";

interface Part {
  set: string;
  loaded: LoadedTask;
  estimate: Estimate;
}

export interface Surroundings extends LaptopOptions {
  signal: AbortSignal;
  /** Called before anything is spent. */
  showEstimate(text: string): void;
}

const roundedUp = (usd: number) => dollars(Math.ceil(100 * usd) / 100);
const leastUsd = (parts: Part[]) => sumBy(parts, ({ estimate }) => estimate.least.usd);
const ampleUsd = (parts: Part[]) => sumBy(parts, ({ estimate }) => estimate.ampleUsd);

function estimateLines(parts: Part[], cap: number | undefined): string[] {
  const line = (name: string, some: Part[]) => [
    name,
    whole(sumBy(some, ({ estimate }) => estimate.calls)),
    dollars(sumBy(some, ({ estimate }) => estimate.usd)),
    roundedUp(leastUsd(some)),
    roundedUp(ampleUsd(some)),
  ];
  const rows = [
    ["", "calls", "cost", "least cap", "ample cap"],
    ...parts.map((part) => line(part.set, [part])),
    line("all", parts),
  ];
  return [
    "The estimate, with no reply shared:",
    ...indented(table(rows, 1)),
    ...(cap === undefined ? [] : [`The cap is ${dollars(cap)} for all of it.`]),
  ];
}

/** Its least cap, and of the rest a part that suits its size. Spending has no say, so a resume finds the same runs. */
function capOf(part: Part, parts: Part[], cap: number): number {
  const wanted = (some: Part[]) => ampleUsd(some) - leastUsd(some);
  return leastUsd([part]) + (wanted(parts) > 0 ? ((cap - leastUsd(parts)) * wanted([part])) / wanted(parts) : 0);
}

function describe(experiment: Experiment, outcomes: Outcome[], maxCostUsd: number): string {
  const total = (key: keyof Outcome["compared"]["spent"]) => sumBy(outcomes, ({ compared }) => compared.spent[key]);
  const spent = {
    calls: total("calls"),
    costUsd: total("costUsd"),
    unconfirmedCalls: total("unconfirmedCalls"),
    unconfirmedUsd: total("unconfirmedUsd"),
  };
  const notes = outcomes.flatMap(({ set, compared }) =>
    [...zeroSentences(compared), ...compared.notes].map((note) => oneLine(`${set}: ${note}`)),
  );
  return [...notes, ...experiment.describe(outcomes), "", spentSentence({ spent, maxCostUsd }), ""].join("\n");
}

/** Returns the tables, or with `estimate` the estimate. */
export async function runSuite(options: SuiteOptions, laptop: Surroundings): Promise<string> {
  const say = (text: string) => laptop.onProgress?.({ type: "notice", text });
  const experiment: Experiment = EXPERIMENTS[options.experiment];
  const lineup = { entries: experiment.entries(options), seeds: options.seeds };
  const parts: Part[] = [];
  for (const set of options.tasks ?? experiment.tasks) {
    say(`Reading the rows of ${set}.`);
    const loaded = await prepareTask(set, options, laptop.signal);
    parts.push({ set, loaded, estimate: estimateOf(await workloadOf(undefined, loaded, lineup)) });
  }
  const estimate = `${estimateLines(parts, options.maxCost).join("\n")}\n`;
  if (options.estimate) return estimate;
  laptop.showEstimate(estimate);

  const cap = options.maxCost ?? 0;
  if (cap < leastUsd(parts)) {
    const cause =
      options.maxCost === undefined ? "These models cost money, and there is no cap." : "This is too little.";
    const fix = `Give at least ${roundedUp(leastUsd(parts))}. Below ${roundedUp(ampleUsd(parts))}, runs may be cut short.`;
    throw new InputError([{ file: "--max-cost", cause, fix }]);
  }
  const outcomes: Outcome[] = [];
  const base = join(options.out, `${options.experiment}-${options.start}`);
  for (const part of parts) {
    const task = { ...part.loaded.task, maxCostUsd: capOf(part, parts, cap) };
    say(`Task ${outcomes.length + 1} of ${parts.length}: ${part.set}.`);
    const compared = await compareOnLaptop({ ...part.loaded, task }, lineup, laptop);
    await writeFile(`${base}-${part.set}.html`, comparisonPage(compared));
    outcomes.push({ set: part.set, task, compared });
  }
  const tables = describe(experiment, outcomes, cap);
  await writeFile(`${base}.txt`, tables);
  await writeFile(
    `${base}.json`,
    `${JSON.stringify(Object.fromEntries(outcomes.map(({ set, compared }) => [set, compared])), null, 2)}\n`,
  );
  return `${tables}The tables, their data and a page for each task are in ${base}*\n`;
}
