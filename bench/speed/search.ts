/** espo's search beside gepa's. */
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

const PLOT = "docs/speed.svg";
const ROWS = { train: 70, validation: 30 };
const GEPA_SEEDS = 9;

const LATENCIES: Record<string, Latency> = {
  flat: ({ kind }) => (kind === "student" ? 200 : 2000),
  "by tokens": ({ inputTokens, outputTokens }) => 150 + 0.1 * inputTokens + 15 * outputTokens,
};

const isStudent = ({ kind }: Call) => kind === "student";
const timeOf = ({ began, chosen }: Outcome) => chosen - began;
const proposalsOf = ({ calls }: Outcome) => calls.filter(({ kind }) => kind === "proposal").length;

/** What espo does once it has a winner is no part of the search. */
function searchOf(outcome: Outcome): Outcome {
  if (outcome.mostInFlight > IN_FLIGHT) throw new Error(`${outcome.mostInFlight} calls were in flight at once.`);
  return { ...outcome, calls: outcome.calls.filter(({ at }) => at < outcome.chosen) };
}

/** gepa's time follows its number of proposals, which is partly luck. So the seed to time is the median one. */
async function medianSeed(server: Server): Promise<{ seed: number; note: string }> {
  const folder = writeTask(ROWS);
  const tries: { seed: number; proposals: number }[] = [];
  for (const seed of range(GEPA_SEEDS))
    tries.push({ seed, proposals: proposalsOf(await runGepa(server, folder, seed)) });
  const ranked = sortBy(tries, ["proposals"]);
  const seed = ranked[Math.floor(GEPA_SEEDS / 2)]?.seed ?? 0;
  const spread = `${ranked[0]?.proposals} to ${ranked.at(-1)?.proposals}`;
  return { seed, note: `Over ${GEPA_SEEDS} seeds gepa makes ${spread} reflection calls. The median seed is timed.` };
}

export async function search(): Promise<string> {
  const { seed, note } = await withServer(INSTANT, medianSeed);
  // espo's runs take turns. gepa's do little but wait, so they come afterwards and together.
  const inTurn = pLimit(1);
  const pairs = await Promise.all(
    Object.entries(LATENCIES).map(([name, latency]) =>
      withServer(latency, async (server) => {
        const folder = writeTask(ROWS);
        const espo = searchOf(await inTurn(() => runEspo(server, folder)));
        await inTurn(() => {});
        return { name, espo, gepa: searchOf(await runGepa(server, folder, seed)) };
      }),
    ),
  );
  const searches = pairs.flatMap(({ name, espo, gepa }) => [
    { label: `espo, ${name}`, outcome: espo },
    { label: `gepa, ${name}`, outcome: gepa },
  ]);
  writeFileSync(PLOT, plot(searches));

  const row = (name: string, cell: (outcome: Outcome) => string) => [name, ...searches.map((one) => cell(one.outcome))];
  const ofEspo = (name: string, cell: (espo: Outcome, gepa: Outcome) => string) => [
    name,
    ...pairs.flatMap(({ espo, gepa }) => [cell(espo, gepa), ""]),
  ];
  const usage = (role: string, belongs: (call: Call) => boolean) => [
    row(`${role} calls`, ({ calls }) => whole(calls.filter(belongs).length)),
    row(`${role} tokens, in / out`, ({ calls }) =>
      (["inputTokens", "outputTokens"] as const)
        .map((side) => whole(sumBy(calls.filter(belongs), (call) => call[side])))
        .join(" / "),
    ),
  ];
  const rows = [
    row("Wall time", (outcome) => seconds(timeOf(outcome))),
    ofEspo("Times faster than gepa", (espo, gepa) => (timeOf(gepa) / timeOf(espo)).toFixed(1)),
    ofEspo("Critical path", (espo) => seconds(criticalPath(espo.calls, IN_FLIGHT))),
    ofEspo("Wall time over it", (espo) => (timeOf(espo) / criticalPath(espo.calls, IN_FLIGHT)).toFixed(2)),
    ...usage("Student", isStudent),
    ...usage("Reflection", (call) => !isStudent(call)),
    row("Proposals that beat their parent", (outcome) => `${outcome.improvements} of ${proposalsOf(outcome)}`),
    row("Peak memory", memory),
  ];
  return `${table(["Search", ...searches.map(({ label }) => label)], rows)}\n\n${note}`;
}
