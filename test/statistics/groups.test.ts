import { range } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { groupedRuns } from "../../bench/trust/groups.ts";
import { differencesOf } from "../../cli/compare/differences.ts";
import { resampleWinner } from "../../src/optimizers/espo/bootstrap.ts";
import { effectiveGroups, groupsOf } from "../../src/statistics/groups.ts";
import { judgeWinner, rowsToSettleWinner } from "../../src/statistics/judge-winner.ts";
import { pairedTest, verdictOf } from "../../src/statistics/paired-test.ts";

const LENGTHS = { baseline: 1, winner: 1 };
/** Each group is `[rows, the baseline's score, the winner's score]`. */
const scoresOf = (groups) => {
  const side = (index) =>
    groups.flatMap((group, id) => range(group[0]).map(() => ({ score: group[index], group: `${id}` })));
  return { baseline: side(1), winner: side(2) };
};
const changing = (size, fixed, broken, same) =>
  scoresOf([
    ...Array(fixed).fill([size, 0, 1]),
    ...Array(broken).fill([size, 1, 0]),
    ...Array(same).fill([size, 1, 1]),
  ]);
const compare = ({ baseline, winner }) => pairedTest(baseline, winner, { seed: 0 });
const judge = (test, validation = undefined) => judgeWinner({ test, validation, look: 1, lengths: LENGTHS, seed: 0 });
const numbers = (scores) => scores.map(({ score }) => score);

describe("the paired test", () => {
  test("gives the p-value of the groups, however often their rows repeat", () => {
    for (const size of [2, 10]) {
      const comparison = compare(changing(size, 4, 1, 15));
      expect(comparison).toMatchObject({ rows: 20 * size, groups: 20, fixed: 4 * size, pBetter: 6 / 32 });
      expect(comparison.gain).toBeCloseTo(0.15);
      expect(comparison.interval).toEqual([expect.closeTo(-0.11, 2), expect.closeTo(0.38, 2)]);
    }
    expect(verdictOf(compare(changing(10, 12, 1, 27)), LENGTHS)).toBe("better");
  });

  test("is unchanged when no two of the scored rows share a group", () => {
    const { baseline, winner } = changing(1, 9, 1, 20);
    expect(compare({ baseline, winner })).toStrictEqual(
      compare({ baseline: numbers(baseline), winner: numbers(winner) }),
    );
  });

  test("counts the groups of the rows that it is given, as when the cap pays for only some", () => {
    const { baseline, winner } = changing(10, 20, 0, 0);
    expect(compare({ baseline: baseline.slice(0, 25), winner: winner.slice(0, 25) })).toMatchObject({
      groups: 3,
      pBetter: 1 / 8,
    });
  });

  test("proves nothing from one group, or from one large group among small ones", () => {
    const one = compare(changing(100, 1, 0, 0));
    expect([one.pBetter, one.interval]).toEqual([0.5, [-1, 1]]);
    const uneven = compare(scoresOf([[60, 0, 1], ...Array(100).fill([1, 1, 1])]));
    expect(verdictOf(uneven, { baseline: 2, winner: 1 })).toBe("inconclusive");
  });

  test("finds a broad gain beside one large group that gains too", () => {
    const scores = scoresOf([[100, 0, 1], ...Array(200).fill([1, 0, 1]), ...Array(800).fill([1, 1, 1])]);
    expect(verdictOf(compare(scores), LENGTHS)).toBe("better");
  });

  test("counts groups for graded scores and for macro-F1", () => {
    expect(compare(scoresOf(Array(3).fill([40, 0.2, 0.9]))).pBetter).toBe(1 / 8);
    const { baseline, winner } = changing(20, 3, 0, 9);
    const labelled = (scores) =>
      scores.map((row) => {
        const gold = Number(row.group) % 2;
        return { ...row, labels: { gold: `${gold}`, picks: [`${row.score ? gold : 1 - gold}`] } };
      });
    const comparison = compare({ baseline: labelled(baseline), winner: labelled(winner) });
    expect(comparison).toMatchObject({ groups: 12, pBetter: 1 / 8 });
    expect(comparison.interval[0]).toBeLessThan(0);
  });
});

test("the validation rows count as groups too", () => {
  const validation = { ...changing(10, 2, 0, 8), challengers: 1, runsWithoutLook: 0 };
  const { verdict, comparison } = judge(changing(10, 2, 0, 14), validation);
  expect(verdict).toBe("inconclusive");
  expect(comparison.validation).toMatchObject({ rows: 100, groups: 10 });
  expect(comparison.pCombined).toBeCloseTo(1 / 16 / (2 / 3 + 1 / 4 / 3), 9);
});

test("the rows that would settle a verdict grow with the groups' size, and are enough", () => {
  const [pairs, tens] = [2, 10].map((size) => rowsToSettleWinner(judge(changing(size, 4, 1, 15))));
  expect(tens / pairs).toBeCloseTo(5, 0);
  const times = Math.floor(1 + tens / 200);
  expect(judge(changing(10, 4 * times, times, 15 * times)).verdict).toBe("better");
});

test("uneven groups are worth fewer than their number", () => {
  expect(effectiveGroups(groupsOf(changing(10, 20, 0, 0).baseline))).toBe(20);
  expect(effectiveGroups(groupsOf(scoresOf([[50, 0, 0], ...Array(50).fill([1, 0, 0])]).baseline))).toBe(4);
});

test("the bootstrap draws whole groups, so a lead from one group loses the resamples that miss it", () => {
  const { baseline, winner } = scoresOf([[40, 0, 1], ...Array(6).fill([1, 1, 0]), ...Array(20).fill([1, 1, 1])]);
  const contenders = [baseline, winner].map((scores, id) => ({ id: `c${id}`, length: 1, scores }));
  const lost = range(500).filter((resample) => resampleWinner(contenders, 0, resample) === "c0");
  expect(lost.length / 500).toBeCloseTo(1 / Math.E, 1);
});

test("a comparison of optimizers counts groups", () => {
  const { baseline, winner } = changing(10, 4, 1, 15);
  const verdict = (before, after) =>
    differencesOf([
      { label: "a", seeds: [before] },
      { label: "b", seeds: [after, after] },
    ])[0].verdict;
  expect([verdict(baseline, winner), verdict(numbers(baseline), numbers(winner))]).toEqual(["inconclusive", "better"]);
});

test.each([2, 5, 10])("in groups of %i that score alike, at most 2.5% of runs are falsely better", (size) => {
  const runs = groupedRuns({ sizes: [size], alike: 1, rows: 100, gain: () => 0 }, 300);
  expect(runs.countingRows).toBeGreaterThan(0.025);
  expect(Math.max(runs.testRowsAlone, runs.combined)).toBeLessThanOrEqual(0.025);
  expect(runs.covered).toBeGreaterThanOrEqual(0.93);
});
