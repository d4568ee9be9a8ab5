/** Notes for the result on how GEPA's iterations ended, because its list of candidates shows only accepted children. */
import { count } from "../../base/format.ts";
import { type GepaProgress, type GepaRules, type IterationOutcome, MAX_UNUSABLE_IN_A_ROW } from "./iteration.ts";

const OUTCOMES: [IterationOutcome, string][] = [
  ["accepted", "children accepted"],
  ["rejected", "children no better than their parent on the minibatch"],
  ["mergeAccepted", "merges accepted"],
  ["mergeRejected", "merges rejected"],
  ["perfect", "minibatches with no error"],
  ["fruitless", "no usable proposal"],
];

export function gepaNotes(
  { iterations, metricCalls, outcomes, fruitlessInARow: unusableInARow }: GepaProgress,
  rules: GepaRules,
): string[] {
  if (iterations === 0 && metricCalls >= rules.metricCalls)
    return [`Scoring the starting prompt used all of GEPA's budget. Raise metricCalls well above ${metricCalls}.`];
  if (iterations === 0) return [];
  const tally = OUTCOMES.flatMap(([outcome, name]) => (outcomes[outcome] > 0 ? `${name}: ${outcomes[outcome]}` : []));
  return [
    `GEPA used ${metricCalls} metric calls, on a budget of ${rules.metricCalls}, in ${count(iterations, "iteration")} (${tally.join("; ")}).`,
    ...(unusableInARow >= MAX_UNUSABLE_IN_A_ROW
      ? [`It stopped when ${unusableInARow} reflections in a row gave no usable proposal.`]
      : []),
  ];
}
