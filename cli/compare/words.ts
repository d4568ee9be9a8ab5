/** The table cells and sentences that the terminal output and comparison.html share. */
import { count, dollars, percent, points, wholeNumber } from "../../src/base/format.ts";
import { inGroups } from "../../src/statistics/groups.ts";
import { describeUnanswered } from "../summary.ts";
import { type Compared, type Difference, type OptimizerSummary, STARTING_PROMPT_LABEL } from "./result.ts";

const listOf = (names: string[]) => new Intl.ListFormat("en-GB").format(names);

export const latencyText = (ms: number): string => `${(ms / 1000).toFixed(2)} s`;

export const scoreText = ({ testScore, deviation }: Pick<OptimizerSummary, "testScore" | "deviation">): string =>
  `${percent(testScore)}${deviation === null ? "" : ` ± ${(100 * deviation).toFixed(1)}`}`;

export const labelText = ({ label, cutShort }: Pick<OptimizerSummary, "label" | "cutShort">): string =>
  cutShort > 0 ? `${label} (cut short)` : label;

export const gainText = ({ gain, interval }: Difference): string =>
  `${points(gain)} (${interval.map(points).join(" to ")})`;

export type ComparisonRow = Omit<OptimizerSummary, "optimizer" | "runs">;

/** The first row is the starting prompt, which needs no search and so has no calls or cost. */
export function tableRows({ start, optimizers }: Compared): ComparisonRow[] {
  return [
    { ...start, label: STARTING_PROMPT_LABEL, deviation: null, calls: 0, costUsd: 0, cutShort: 0 },
    ...optimizers,
  ];
}

export const HEADINGS = ["test score", "characters", "latency", "calls alone", "cost alone"];

export function cellsOf(row: ComparisonRow): string[] {
  const alone = row.label === STARTING_PROMPT_LABEL ? ["-", "-"] : [wholeNumber(row.calls), dollars(row.costUsd)];
  return [labelText(row), scoreText(row), wholeNumber(row.length), latencyText(row.medianLatencyMs), ...alone];
}

export const sizeText = ({ rows, testGroups, seeds }: Compared): string =>
  `${count(rows.test, "test row")}${inGroups(testGroups)} and ${count(seeds.length, "seed")}`;

export const meansSentence = ({ seeds }: Compared): string =>
  seeds.length > 1 ? "Means over the seeds, ± the standard deviation in points. " : "";

export const ALONE_SENTENCE = "Calls and cost are for one run, as if it had shared no replies.";

export function intervalSentence({ differences, seeds }: Compared): string {
  const level = differences.length > 1 ? `The ${differences.length} intervals hold together` : "The interval holds";
  return seeds.length > 1
    ? `${level} at 95%, over other rows and other seeds.`
    : `${level} at 95%, for these prompts only: one seed cannot show how much an optimizer varies.`;
}

export function spentSentence({ spent, maxCostUsd }: Pick<Compared, "spent" | "maxCostUsd">): string {
  const unconfirmed =
    spent.unconfirmedUsd > 0
      ? `, and at most ${dollars(spent.unconfirmedUsd)} for ${count(spent.unconfirmedCalls, "call")} that got no reply`
      : "";
  return `Really spent: ${dollars(spent.costUsd)} for ${count(spent.calls, "call")}${unconfirmed}. The cap is ${dollars(maxCostUsd)}.`;
}

/** Names a best optimizer only if it is significantly better than every other row. */
function leaderSentence({ differences, optimizers }: Compared): string {
  const beats = (first: string, other: string) =>
    differences.some(({ label, against, verdict }) =>
      verdict === "better"
        ? label === first && against === other
        : verdict === "worse" && label === other && against === first,
    );
  const labels = optimizers.map(({ label }) => label);
  const improved = labels.filter((label) => beats(label, STARTING_PROMPT_LABEL));
  const leader = improved.find((label) => labels.every((other) => other === label || beats(label, other)));
  if (improved.length === 0) return "No optimizer is shown to beat the starting prompt.";
  if (leader) return `${leader} beats the starting prompt${labels.length > 1 ? " and every other optimizer" : ""}.`;
  return `${listOf(improved)} ${improved.length > 1 ? "beat" : "beats"} the starting prompt. No optimizer is shown to beat all the others.`;
}

/** Says which optimizer is best, if any, and which ones the cap cut short, since beating those is weaker evidence. */
export function conclusionOf(compared: Compared): string {
  const cutShortLabels = compared.optimizers.filter(({ cutShort }) => cutShort > 0).map(({ label }) => label);
  return `${leaderSentence(compared)}${cutShortLabels.length > 0 ? ` The cap cut ${listOf(cutShortLabels)} short.` : ""}`;
}

/** Counts each prompt's cut-off, refused and answerless replies. They score 0, so they can hide a good prompt. */
export function unansweredSentences({ start, optimizers }: Compared): string[] {
  const winners = optimizers.flatMap(({ label, runs }) =>
    runs.map((run) => ({ ...run, label: `${label}, seed ${run.seed}` })),
  );
  return [{ ...start, label: `the ${STARTING_PROMPT_LABEL}` }, ...winners].flatMap((tested) =>
    describeUnanswered(tested) ? `Scored 0 for ${tested.label}: ${describeUnanswered(tested)}.` : [],
  );
}
