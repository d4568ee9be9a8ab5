/** The cells and sentences that the terminal and the page share. */
import { count, dollars, percent, points } from "../../src/base/format.ts";
import { whole } from "../../src/report/measures.ts";
import { describeUnanswered } from "../summary.ts";
import { type Compared, type Difference, START, type Standing } from "./result.ts";

const listOf = (names: string[]) => new Intl.ListFormat("en-GB").format(names);

export const latency = (ms: number): string => `${(ms / 1000).toFixed(2)} s`;

export const scoreText = ({ testScore, deviation }: Pick<Standing, "testScore" | "deviation">): string =>
  `${percent(testScore)}${deviation === null ? "" : ` ± ${(100 * deviation).toFixed(1)}`}`;

export const labelText = ({ label, cutShort }: Pick<Standing, "label" | "cutShort">): string =>
  cutShort > 0 ? `${label} (cut short)` : label;

export const gainText = ({ gain, interval }: Difference): string =>
  `${points(gain)} (${interval.map(points).join(" to ")})`;

export type TableRow = Omit<Standing, "optimizer" | "runs">;

/** The starting prompt takes no search. */
export function tableRows({ start, optimizers }: Compared): TableRow[] {
  return [{ ...start, label: START, deviation: null, calls: 0, costUsd: 0, cutShort: 0 }, ...optimizers];
}

export const HEADINGS = ["test score", "characters", "latency", "calls alone", "cost alone"];

export function cellsOf(row: TableRow): string[] {
  const alone = row.label === START ? ["-", "-"] : [whole(row.calls), dollars(row.costUsd)];
  return [labelText(row), scoreText(row), whole(row.length), latency(row.medianLatencyMs), ...alone];
}

export const sizeText = ({ rows, seeds }: Compared): string =>
  `${count(rows.test, "test row")} and ${count(seeds.length, "seed")}`;

export const meansSentence = ({ seeds }: Compared): string =>
  seeds.length > 1 ? "Means over the seeds, ± the standard deviation in points. " : "";

export const ALONE_SENTENCE = "Calls and cost are for one run, as if it had shared no replies.";

export function intervalSentence({ differences, seeds }: Compared): string {
  const level = differences.length > 1 ? `The ${differences.length} intervals hold together` : "The interval holds";
  return seeds.length > 1
    ? `${level} at 95%, over other rows and other seeds.`
    : `${level} at 95%, for these very prompts: one seed cannot show how much an optimizer varies.`;
}

export function spentSentence({ spent, maxCostUsd }: Pick<Compared, "spent" | "maxCostUsd">): string {
  const lost =
    spent.unconfirmedUsd > 0
      ? `, and at most ${dollars(spent.unconfirmedUsd)} for ${count(spent.unconfirmedCalls, "call")} that got no reply`
      : "";
  return `Really spent: ${dollars(spent.costUsd)} for ${count(spent.calls, "call")}${lost}. The cap is ${dollars(maxCostUsd)}.`;
}

/** A leader is named only when it is shown to beat every other row. */
function leaderSentence({ differences, optimizers }: Compared): string {
  const beats = (one: string, other: string) =>
    differences.some(({ label, against, verdict }) =>
      verdict === "better"
        ? label === one && against === other
        : verdict === "worse" && label === other && against === one,
    );
  const labels = optimizers.map(({ label }) => label);
  const gainers = labels.filter((label) => beats(label, START));
  const leader = gainers.find((label) => labels.every((other) => other === label || beats(label, other)));
  if (gainers.length === 0) return "No optimizer is shown to beat the starting prompt.";
  if (leader) return `${leader} beats the starting prompt${labels.length > 1 ? " and every other optimizer" : ""}.`;
  return `${listOf(gainers)} ${gainers.length > 1 ? "beat" : "beats"} the starting prompt. No optimizer is shown to beat all the others.`;
}

/** Beating a search that the cap cut short says less. */
export function conclusionOf(compared: Compared): string {
  const cut = compared.optimizers.filter(({ cutShort }) => cutShort > 0).map(({ label }) => label);
  return `${leaderSentence(compared)}${cut.length > 0 ? ` The cap cut ${listOf(cut)} short.` : ""}`;
}

/** A score that a token limit has lowered says little about the prompt. */
export function zeroSentences({ start, optimizers }: Compared): string[] {
  const tested = optimizers.flatMap(({ label, runs }) =>
    runs.map((run) => ({ ...run, label: `${label}, seed ${run.seed}` })),
  );
  return [{ ...start, label: `the ${START}` }, ...tested].flatMap((one) =>
    describeUnanswered(one) ? `Scored 0 for ${one.label}: ${describeUnanswered(one)}.` : [],
  );
}
