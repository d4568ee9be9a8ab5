/** Times espo's search and gepa's search against the simulated server. */
import { writeFileSync } from "node:fs";
import { range, sortBy, sumBy } from "es-toolkit";
import pLimit from "p-limit";
import { whole } from "../../src/report/measures.ts";
import { table } from "../markdown-table.ts";
import { criticalPath } from "./critical-path.ts";
import { INSTANT, memory, seconds, withServer } from "./harness.ts";
import { plot } from "./plot.ts";
import type { Call, Latency, Server } from "./server.ts";
import { IN_FLIGHT, type Outcome, runEspo, runGepa, writeTask } from "./sides.ts";

const PLOT_PATH = "docs/speed.svg";
const ROWS = { train: 70, validation: 30 };
const GEPA_SEEDS = 9;

const LATENCIES: Record<string, Latency> = {
  flat: ({ kind }) => (kind === "student" ? 200 : 2000),
  "by tokens": ({ inputTokens, outputTokens }) => 150 + 0.1 * inputTokens + 15 * outputTokens,
};

const isStudent = ({ kind }: Call) => kind === "student";
const searchMs = ({ began, chosen }: Outcome) => chosen - began;
const proposalCount = ({ calls }: Outcome) => calls.filter(({ kind }) => kind === "proposal").length;

/** Keeps only the calls made before the winner was chosen. Throws if too many calls were in flight. */
function searchPhaseOf(outcome: Outcome): Outcome {
  if (outcome.peakInFlight > IN_FLIGHT) throw new Error(`${outcome.peakInFlight} calls were in flight at once.`);
  return { ...outcome, calls: outcome.calls.filter(({ at }) => at < outcome.chosen) };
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
  writeFileSync(PLOT_PATH, plot(searches));

  const row = (name: string, cell: (outcome: Outcome) => string) => [
    name,
    ...searches.map(({ outcome }) => cell(outcome)),
  ];
  const espoOnlyRow = (name: string, cell: (espo: Outcome, gepa: Outcome) => string) => [
    name,
    ...pairs.flatMap(({ espo, gepa }) => [cell(espo, gepa), ""]),
  ];
  const usageRows = (role: string, hasRole: (call: Call) => boolean) => [
    row(`${role} calls`, ({ calls }) => whole(calls.filter(hasRole).length)),
    row(`${role} tokens, in / out`, ({ calls }) =>
      (["inputTokens", "outputTokens"] as const)
        .map((field) => whole(sumBy(calls.filter(hasRole), (call) => call[field])))
        .join(" / "),
    ),
  ];
  const rows = [
    row("Wall time", (outcome) => seconds(searchMs(outcome))),
    espoOnlyRow("Times faster than gepa", (espo, gepa) => (searchMs(gepa) / searchMs(espo)).toFixed(1)),
    espoOnlyRow("Critical path", (espo) => seconds(criticalPath(espo.calls, IN_FLIGHT))),
    espoOnlyRow("Wall time / critical path", (espo) =>
      (searchMs(espo) / criticalPath(espo.calls, IN_FLIGHT)).toFixed(2),
    ),
    ...usageRows("Student", isStudent),
    ...usageRows("Reflection", (call) => !isStudent(call)),
    row("Proposals that beat their parent", (outcome) => `${outcome.improvements} of ${proposalCount(outcome)}`),
    row("Peak memory", memory),
  ];
  return `${table(["Search", ...searches.map(({ label }) => label)], rows)}\n\n${note}`;
}
