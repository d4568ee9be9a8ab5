/** Measures the verdict and its interval on rows that come in groups. */
import { meanBy, range, sumBy } from "es-toolkit";
import { seededRandom } from "../../src/base/random.ts";
import { numericScoreOf, type ScoreValue, scoreOfRows } from "../../src/metrics/set-score.ts";
import { judgeWinner } from "../../src/statistics/judge-winner.ts";
import { drawDifficulties, drawMargins, seededNormal, skillFor } from "./student.ts";

const BASELINE = 0.72;
const CHALLENGERS = 3;
const LABELS = ["a", "b", "c"];

export interface GroupedTask {
  /** Each group's size is drawn from these. */
  sizes: readonly number[];
  /** The share of the variance of a row's margin that its group shares. At 1, a group's rows score alike. */
  alike: number;
  /** The test rows. There are half as many validation rows. */
  rows: number;
  /** The true gain in accuracy in a group of this size. */
  gain: (size: number) => number;
  macroF1?: boolean;
}

/** Draws whole groups until there are enough rows, and returns a function that scores a new prompt on them. */
function drawSplit({ sizes, alike, macroF1 }: GroupedTask, rows: number, ...seed: (string | number)[]) {
  const [random, normal] = [seededRandom("sizes", ...seed), seededNormal("margins", ...seed)];
  const groups: { size: number; label: number; difficulties: number[] }[] = [];
  for (let drawn = 0; drawn < rows; drawn += groups.at(-1)?.size ?? rows) {
    const size = sizes[Math.floor(random() * sizes.length)] ?? 1;
    groups.push({ size, label: groups.length % LABELS.length, difficulties: drawDifficulties(size + 1, normal) });
  }
  return (gain: GroupedTask["gain"]): ScoreValue[] =>
    groups.flatMap(({ size, label, difficulties }, group) => {
      const [shared = 0, ...own] = drawMargins(0, difficulties, normal);
      const skill = skillFor(BASELINE + gain(size));
      return own.map((margin) => {
        const score = Number(skill + Math.sqrt(alike) * shared + Math.sqrt(1 - alike) * margin > 0);
        const labels = { gold: LABELS[label] ?? "", picks: [LABELS[(label + 1 - score) % LABELS.length] ?? null] };
        return { score, group: `${group}`, ...(macroF1 && { labels }) };
      });
    });
}

/**
 * Returns the share of first runs that are called `better`: by espo on the test rows alone, by espo with the validation
 * rows, and by a test that ignores the groups. `covered` is how often espo's interval contains the true gain. Labels are
 * equally common and equally hard, so the true gain in macro-F1 is that in accuracy.
 */
export function groupedRuns(task: GroupedTask, trials: number) {
  const { sizes, rows, gain } = task;
  const trueGain = sumBy(sizes, (size) => size * gain(size)) / sumBy(sizes, (size) => size);
  const runs = range(trials).map((trial) => {
    const [onTest, onValidation] = [
      drawSplit(task, rows, trial, "test"),
      drawSplit(task, rows / 2, trial, "validation"),
    ];
    const test = { baseline: onTest(() => 0), winner: onTest(gain) };
    const winner = range(CHALLENGERS)
      .map(() => onValidation(gain))
      .reduce((best, scores) => (scoreOfRows(scores) > scoreOfRows(best) ? scores : best));
    const validation = { baseline: onValidation(() => 0), winner, challengers: CHALLENGERS, runsWithoutLook: 0 };
    const run = { look: 1, lengths: { baseline: 1, winner: 1 }, seed: trial };
    const alone = judgeWinner({ ...run, test });
    const [low, high] = alone.comparison.interval;
    const ungrouped = { baseline: test.baseline.map(numericScoreOf), winner: test.winner.map(numericScoreOf) };
    return {
      testRowsAlone: alone.verdict === "better",
      combined: judgeWinner({ ...run, test, validation }).verdict === "better",
      countingRows: judgeWinner({ ...run, test: ungrouped }).verdict === "better",
      covered: low <= trueGain && trueGain <= high,
    };
  });
  const share = (key: keyof (typeof runs)[number]) => meanBy(runs, (run) => Number(run[key]));
  return {
    testRowsAlone: share("testRowsAlone"),
    combined: share("combined"),
    countingRows: share("countingRows"),
    covered: share("covered"),
  };
}
