import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { seededRandom } from "../../src/base/random.ts";
import { scoreOfRows } from "../../src/metrics/set-score.ts";
import { resampleRows, resampleWinner } from "../../src/optimizers/espo/bootstrap.ts";
import { rankCandidates } from "../../src/run/candidate.ts";
import { macroF1Interval } from "../../src/statistics/macro-f1.ts";
import { pairedTest, verdictOf } from "../../src/statistics/paired-test.ts";

/** Each letter is one row's label. A pick of "-" means that the reply picked no label. */
const rowScores = (golds, picks) =>
  [...golds].map((gold, row) => ({
    score: Number(picks[row] === gold),
    labels: { gold, picks: [picks[row] === "-" ? null : picks[row]] },
  }));

const GOLDS = "a".repeat(190) + "b".repeat(10);
const missesRare = rowScores(GOLDS, "a".repeat(200));
const findsRare = rowScores(GOLDS, "a".repeat(178) + "b".repeat(22));

test("macro-F1 is the mean of each gold label's F1, and each sample counts for its share", () => {
  expect(scoreOfRows(rowScores("aaabbc", "aab-bz"))).toBeCloseTo((4 / 5 + 2 / 4 + 0) / 3);
  expect(scoreOfRows([{ score: 0.5, labels: { gold: "a", picks: ["a", null] } }])).toBeCloseTo(2 / 3);
  expect(scoreOfRows([1, { score: 0.5 }, 0])).toBe(0.5);
});

test("ranking, each resample and the verdict prefer the prompt that finds the rare label, though it gets fewer rows right", () => {
  const contenders = [missesRare, findsRare].map((scores, index) => ({
    id: `c${index}`,
    prompt: "p",
    length: 1,
    scores,
  }));
  expect(rankCandidates(contenders)[0].id).toBe("c1");
  for (const resample of range(10)) {
    const [first, second] = [missesRare, findsRare].map((scores) =>
      scoreOfRows(resampleRows(200, 0, resample).map((row) => scores[row])),
    );
    expect(resampleWinner(contenders, 0, resample)).toBe(second > first ? "c1" : "c0");
  }
  const comparison = pairedTest(missesRare, findsRare, { seed: 0 });
  expect(comparison).toMatchObject({
    method: "permutation-test",
    fixed: 10,
    broken: 12,
    winnerScore: scoreOfRows(findsRare),
  });
  expect(comparison.gain).toBeCloseTo(scoreOfRows(findsRare) - scoreOfRows(missesRare));
  expect(verdictOf(comparison, { baseline: 1, winner: 1 })).toBe("better");
  expect(verdictOf(pairedTest(findsRare, missesRare, { seed: 0 }), { baseline: 1, winner: 1 })).toBe("worse");
});

test("the permutation test equals a count over every way to swap the rows' answers", () => {
  const [before, after] = [rowScores("aaaabbbcc", "abbaa-bac"), rowScores("aaaabbbcc", "aaacbbacz")];
  const gainWith = (swaps) => {
    const side = (own, other) => own.map((score, row) => ((swaps >> row) & 1 ? other[row] : score));
    return scoreOfRows(side(after, before)) - scoreOfRows(side(before, after));
  };
  const gains = range(2 ** 9).map(gainWith);
  expect(pairedTest(before, after, { seed: 0 })).toMatchObject({
    pBetter: gains.filter((gain) => gain >= gains[0] - 1e-9).length / 2 ** 9,
    pWorse: gains.filter((gain) => gain <= gains[0] + 1e-9).length / 2 ** 9,
  });
});

test("equal answers still give a wide interval when a label has few rows", () => {
  const { gain, interval, pBetter } = pairedTest(findsRare, findsRare, { seed: 0 });
  expect([gain, pBetter]).toEqual([0, 1]);
  expect(interval[0]).toBeLessThan(-0.02);
});

/** `shares` is how common each label is. `before` and `after` are each label's recall under the two prompts. */
const SCENARIOS = [
  { shares: [0.95, 0.05], before: [0.99, 0.3], after: [0.95, 0.8] },
  { shares: [0.95, 0.05], before: [0.97, 0.6], after: [0.97, 0.6] },
  { shares: [0.8, 0.1, 0.05, 0.05], before: [0.95, 0.5, 0.4, 0.9], after: [0.95, 0.8, 0.7, 0.8] },
  { shares: new Array(10).fill(0.1), before: new Array(10).fill(0.6), after: new Array(10).fill(0.8) },
];

test.each(SCENARIOS.flatMap((scenario, index) => [50, 100].map((rows) => [index, rows, scenario])))(
  "in simulated scenario %d, the interval on %d rows contains the true gain",
  (index, rows, { shares, before, after }) => {
    const random = seededRandom(index, rows);
    const draw = (count) => {
      const drawn = range(count).map(() => {
        let left = random();
        const gold = Math.max(
          0,
          shares.findIndex((share) => {
            left -= share;
            return left < 0;
          }),
        );
        const difficulty = random();
        const wrong = (gold + 1 + Math.floor(random() * (shares.length - 1))) % shares.length;
        const labelsOf = (recall) => {
          const isRight = (random() < 0.7 ? difficulty : random()) < recall[gold];
          return { gold: `${gold}`, picks: [`${isRight ? gold : wrong}`] };
        };
        return [labelsOf(before), labelsOf(after)];
      });
      return [0, 1].map((side) => drawn.map((pair) => pair[side]));
    };
    const [old, improved] = draw(20_000).map((side) => scoreOfRows(side.map((labels) => ({ score: 0, labels }))));
    // Skip samples that lack a label. Their macro-F1 averages over other labels, and espo warns the user about that.
    const samples = range(200)
      .map(() => draw(rows))
      .filter(([side]) => new Set(side.map(({ gold }) => gold)).size === shares.length);
    const covered = samples.filter((sample) => {
      const [low, high] = macroF1Interval(...sample);
      return low <= improved - old && improved - old <= high;
    });
    expect(covered.length / samples.length).toBeGreaterThan(0.9);
  },
);
