/** Times espo's search and gepa's search against the simulated server. */
import { writeFileSync } from "node:fs";
import { range, sortBy, sumBy } from "es-toolkit";
import pLimit from "p-limit";
import { wholeNumber } from "../../src/base/format.ts";
import { markdownTable } from "../markdown-table.ts";
import { criticalPath } from "./critical-path.ts";
import { INSTANT, memoryCell, secondsCell, withServer } from "./harness.ts";
import { plotTimelines } from "./plot.ts";
import { MAX_CALLS_IN_FLIGHT, type MeasuredRun, runEspo, runGepa, writeTask } from "./run-optimizer.ts";
import type { Latency, LoggedCall, Server } from "./server.ts";

const PLOT_PATH = "docs/speed.svg";
const ROWS = { train: 70, validation: 30 };
const GEPA_SEEDS = 9;

const LATENCIES: Record<string, Latency> = {
  flat: ({ kind }) => (kind === "student" ? 200 : 2000),
  "by tokens": ({ inputTokens, outputTokens }) => 150 + 0.1 * inputTokens + 15 * outputTokens,
};

const isStudent = ({ kind }: LoggedCall) => kind === "student";
const searchMs = ({ began, chosen }: MeasuredRun) => chosen - began;
const proposalCount = ({ calls }: MeasuredRun) => calls.filter(({ kind }) => kind === "proposal").length;

/** Keeps only the calls made before the winner was chosen. Throws if too many calls were in flight. */
function searchPhaseOf(outcome: MeasuredRun): MeasuredRun {
  if (outcome.peakInFlight > MAX_CALLS_IN_FLIGHT)
    throw new Error(`${outcome.peakInFlight} calls were in flight at once.`);
  return { ...outcome, calls: outcome.calls.filter(({ arrivedAt }) => arrivedAt < outcome.chosen) };
}

/** gepa's time depends on its number of proposals, which varies by seed. Finds the seed with the median number. */
async function medianSeed(server: Server): Promise<{ seed: number; note: string }> {
  const folder = writeTask(ROWS);
  const runs: { seed: number; proposals: number }[] = [];
  for (const seed of range(GEPA_SEEDS))
    runs.push({ seed, proposals: proposalCount(await runGepa(server, folder, seed)) });
  const ranked = sortBy(runs, ["proposals"]);
  const seed = ranked[Math.floor(GEPA_SEEDS / 2)]?.seed ?? 0;
  const spread = `${ranked[0]?.proposals} to ${ranked.at(-1)?.proposals}`;
  return { seed, note: `Over ${GEPA_SEEDS} seeds gepa makes ${spread} reflection calls. The median seed is timed.` };
}

export async function search(): Promise<string> {
  const { seed, note } = await withServer(INSTANT, medianSeed);
  // espo's runs go one at a time. gepa's runs mostly wait for the server, so they run in parallel afterwards.
  const oneAtATime = pLimit(1);
  const pairs = await Promise.all(
    Object.entries(LATENCIES).map(([name, latency]) =>
      withServer(latency, async (server) => {
        const folder = writeTask(ROWS);
        const espo = searchPhaseOf(await oneAtATime(() => runEspo(server, folder)));
        // Wait until all of espo's runs have finished.
        await oneAtATime(() => {});
        return { name, espo, gepa: searchPhaseOf(await runGepa(server, folder, seed)) };
      }),
    ),
  );
  const searches = pairs.flatMap(({ name, espo, gepa }) => [
    { label: `espo, ${name}`, outcome: espo },
    { label: `gepa, ${name}`, outcome: gepa },
  ]);
  writeFileSync(PLOT_PATH, plotTimelines(searches));

  const row = (name: string, cell: (outcome: MeasuredRun) => string) => [
    name,
    ...searches.map(({ outcome }) => cell(outcome)),
  ];
  const espoOnlyRow = (name: string, cell: (espo: MeasuredRun, gepa: MeasuredRun) => string) => [
    name,
    ...pairs.flatMap(({ espo, gepa }) => [cell(espo, gepa), ""]),
  ];
  const usageRows = (role: string, hasRole: (call: LoggedCall) => boolean) => [
    row(`${role} calls`, ({ calls }) => wholeNumber(calls.filter(hasRole).length)),
    row(`${role} tokens, in / out`, ({ calls }) =>
      (["inputTokens", "outputTokens"] as const)
        .map((field) => wholeNumber(sumBy(calls.filter(hasRole), (call) => call[field])))
        .join(" / "),
    ),
  ];
  const rows = [
    row("Wall time", (outcome) => secondsCell(searchMs(outcome))),
    espoOnlyRow("Times faster than gepa", (espo, gepa) => (searchMs(gepa) / searchMs(espo)).toFixed(1)),
    espoOnlyRow("Critical path", (espo) => secondsCell(criticalPath(espo.calls, MAX_CALLS_IN_FLIGHT))),
    espoOnlyRow("Wall time / critical path", (espo) =>
      (searchMs(espo) / criticalPath(espo.calls, MAX_CALLS_IN_FLIGHT)).toFixed(2),
    ),
    ...usageRows("Student", isStudent),
    ...usageRows("Reflection", (call) => !isStudent(call)),
    row("Proposals that beat their parent", (outcome) => `${outcome.improvements} of ${proposalCount(outcome)}`),
    row("Peak memory", memoryCell),
  ];
  return `${markdownTable(["Search", ...searches.map(({ label }) => label)], rows)}\n\n${note}`;
}
