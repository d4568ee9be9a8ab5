/** Races espo against gepa's settings on the simulated task: which reaches a true score sooner, and for less money? */
import { writeFileSync } from "node:fs";
import { mean, meanBy, range, sumBy } from "es-toolkit";
import pLimit from "p-limit";
import { percent, wholeNumber } from "../../src/base/format.ts";
import { promptLength } from "../../src/task/prompt-text.ts";
import { markdownTable } from "../markdown-table.ts";
import { type Axis, curveOf, meanCurve, spentBy, spentToReach } from "./curves.ts";
import { LATENCIES, SEARCH_ROWS, searchPhaseOf, withServer } from "./harness.ts";
import { plotCurves } from "./plot.ts";
import { type GepaSetting, type MeasuredRun, runEspo, runGepa, writeTask } from "./run-optimizer.ts";
import type { Latency, Server, ServerOptions } from "./server.ts";
import { trueScore } from "./simulated-task.ts";

const PLOT_PATH = "docs/race.svg";
const SEEDS = 20;
/** gepa's runs mostly wait for the server, so several can share the machine. espo's run alone. */
const GEPA_RUNS_AT_ONCE = 8;

/** The paper's search makes 600 student calls on these rows. One setting gets three times that. */
const GEPA_SETTINGS: Record<string, GepaSetting> = {
  "gepa, default": { parents: 1, mutations: 1, minibatch: 3, cache: false, maxCalls: 600 },
  "gepa, 2 × 2": { parents: 2, mutations: 2, minibatch: 3, cache: true, maxCalls: 600 },
  "gepa, 2 × 4": { parents: 2, mutations: 4, minibatch: 3, cache: true, maxCalls: 600 },
  "gepa, 2 × 8": { parents: 2, mutations: 8, minibatch: 3, cache: true, maxCalls: 600 },
  "gepa, 2 × 8, long": { parents: 2, mutations: 8, minibatch: 3, cache: true, maxCalls: 1800 },
  "gepa, 16 rows": { parents: 1, mutations: 1, minibatch: 16, cache: true, maxCalls: 600 },
  "gepa, 2 × 2, 16 rows": { parents: 2, mutations: 2, minibatch: 16, cache: true, maxCalls: 600 },
};

/** A weaker reflection model. It changes nothing for gepa when a proposal reads only three rows. */
const WEAK_REFLECTION = { maxNewRules: 3 };

interface Entry {
  name: string;
  /** One for each seed. */
  runs: MeasuredRun[];
}

async function runAll(latency: Latency): Promise<Entry[]> {
  type Start = (server: Server, folder: string, seed: number) => Promise<MeasuredRun>;
  const runSeeds = (limit: ReturnType<typeof pLimit>, start: Start, options?: ServerOptions) =>
    limit.map(range(SEEDS), async (seed) =>
      searchPhaseOf(
        await withServer(latency, (server) => start(server, writeTask(SEARCH_ROWS, { seed }), seed), options),
      ),
    );
  const espo = { name: "espo", runs: await runSeeds(pLimit(1), runEspo) };
  const weak = { name: "espo, 3 rules a proposal", runs: await runSeeds(pLimit(1), runEspo, WEAK_REFLECTION) };
  const limit = pLimit(GEPA_RUNS_AT_ONCE);
  const gepa = Object.entries(GEPA_SETTINGS).map(async ([name, setting]) => ({
    name,
    runs: await runSeeds(limit, (server, folder, seed) => runGepa(server, folder, seed, setting)),
  }));
  return [espo, weak, ...(await Promise.all(gepa))];
}

const winnerOf = ({ leaders }: MeasuredRun) => leaders.at(-1)?.prompt ?? "";
const scoresOf = ({ runs }: Entry) => runs.map((run) => trueScore(winnerOf(run)));
const meanSpent = ({ runs }: Entry, axis: Axis) => meanBy(runs, (run) => spentBy(run, axis, run.chosen));
const meanCurveOf = ({ runs }: Entry, axis: Axis) => meanCurve(runs.map((run) => curveOf(run, axis)));

function standardError(values: number[]): number {
  const center = mean(values);
  return Math.sqrt(sumBy(values, (value) => (value - center) ** 2) / (values.length - 1) / values.length);
}

function rowOf(entry: Entry, espo: Entry): string[] {
  const scores = scoresOf(entry);
  const meanCalls = (isStudent: boolean) =>
    wholeNumber(
      meanBy(entry.runs, ({ calls }) => calls.filter(({ kind }) => (kind === "student") === isStudent).length),
    );
  const toReach = (score: number) => {
    const [seconds, usd] = (["seconds", "usd"] as const).map((axis) => spentToReach(meanCurveOf(espo, axis), score));
    return seconds === undefined || usd === undefined ? "never" : `${seconds.toFixed(1)} s, $${usd.toFixed(3)}`;
  };
  return [
    entry.name,
    `${percent(mean(scores))} ± ${(100 * standardError(scores)).toFixed(1)}`,
    `${meanSpent(entry, "seconds").toFixed(1)} s`,
    `$${meanSpent(entry, "usd").toFixed(3)}`,
    `${meanCalls(true)} / ${meanCalls(false)}`,
    wholeNumber(meanBy(entry.runs, (run) => promptLength(winnerOf(run)))),
    entry.name.startsWith("gepa") ? toReach(mean(scores)) : "",
  ];
}

export async function race(): Promise<string> {
  const tables: string[] = [];
  const panels: Parameters<typeof plotCurves>[0] = [];
  const addPanel = (title: string, entries: Entry[], axis: Axis) =>
    panels.push({ title, series: entries.map((entry) => ({ name: entry.name, curve: meanCurveOf(entry, axis) })) });

  for (const [index, [name, latency]] of Object.entries(LATENCIES).entries()) {
    const entries = await runAll(latency);
    const header = [
      `Latency: ${name}`,
      "True score",
      "Time",
      "Cost",
      "Student / reflection calls",
      "Characters",
      "espo reaches that score in",
    ];
    tables.push(
      markdownTable(
        header,
        entries.map((entry) => rowOf(entry, entries[0] ?? entry)),
      ),
    );
    addPanel(`Seconds (latency: ${name})`, entries, "seconds");
    // Latency does not change what the calls cost, so one panel of costs is enough.
    if (index === Object.keys(LATENCIES).length - 1) addPanel("US dollars", entries, "usd");
  }
  writeFileSync(PLOT_PATH, plotCurves(panels));
  return tables.join("\n\n");
}
