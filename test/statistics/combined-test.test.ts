import { mean, range, sum } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { seededRandom } from "../../src/base/random.ts";
import { binomialPmf } from "../../src/statistics/binomial.ts";
import { leadsOf } from "../../src/statistics/chance-leads.ts";
import { combinedTest } from "../../src/statistics/combined-test.ts";
import { judgeWinner, rowsToSettleWinner } from "../../src/statistics/judge-winner.ts";
import { pairedTest, rowsToSettle } from "../../src/statistics/paired-test.ts";

const repeat = (times, value) => new Array(times).fill(value);
const binary = (fixed, broken, rows = fixed + broken + 1) => ({
  baseline: [...repeat(fixed, 0), ...repeat(rows - fixed, 1)],
  winner: [...repeat(fixed, 1), ...repeat(broken, 0), ...repeat(rows - fixed - broken, 1)],
});
const graded = (changes) => ({ baseline: changes.map(() => 0.5), winner: changes.map((change) => 0.5 + change) });

const combine = (validation, test, chances, alpha = 0.025) =>
  combinedTest(pairedTest(test.baseline, test.winner, { seed: 0, alpha }), { validation, test, chances, seed: 0 });

const judge = (validation, test, { challengers = 3, runsWithoutLook = 0, winnerLength = 100 } = {}) =>
  judgeWinner({
    test,
    validation: validation && { ...validation, challengers, runsWithoutLook },
    look: 1,
    lengths: { baseline: 100, winner: winnerLength },
    seed: 0,
  });

test("the p-value of a winner that fixes 5 validation rows and 3 test rows is that of 8 coins, corrected", () => {
  // Only one outcome in 2^8 is this good, and it needs the best of the 2^5 validation outcomes.
  const expected = (chances) => chances / 256 / (2 / 3 + chances / 32 / 3);
  for (const chances of [1, 3, 9])
    expect(combine(binary(5, 0), binary(3, 0), chances).pCombined).toBeCloseTo(expected(chances), 12);
  expect([3, 9].map((chances) => combine(binary(5, 0), binary(3, 0), chances).isBetter)).toEqual([true, false]);
});

describe("the verdict", () => {
  test("is better when both splits lead, though the test rows' interval includes zero", () => {
    const [alone, both] = [undefined, binary(11, 1, 50)].map((validation) => judge(validation, binary(10, 4, 80)));
    expect([alone.verdict, both.verdict]).toEqual(["inconclusive", "better"]);
    expect(both.comparison).toEqual({
      ...alone.comparison,
      pCombined: expect.closeTo(0.00443992, 7),
      validation: { rows: 50, gain: expect.closeTo(0.2), challengers: 3, runsWithoutLook: 0 },
    });
    expect(both.comparison.interval[0]).toBeLessThan(0);
    expect(rowsToSettleWinner(both)).toBeUndefined();
  });

  test("is never better unless the winner is ahead on the test rows", () => {
    const verdicts = [binary(3, 2), binary(2, 2), binary(2, 3), binary(0, 8)].map(
      (test) => judge(binary(40, 0), test).verdict,
    );
    expect(verdicts).toEqual(["better", "inconclusive", "inconclusive", "worse"]);
  });

  test("needs a third of alpha from the test rows when the validation rows do not help", () => {
    // p is 1/64 with six fixed rows, and 1/128 with seven.
    const [six, seven] = [6, 7].map((fixed) => judge(binary(6, 6, 50), binary(fixed, 0, 80)));
    expect([six.verdict, seven.verdict]).toEqual(["inconclusive", "better"]);
    expect([six.comparison.pCombined, seven.comparison.pCombined]).toEqual([
      expect.closeTo(3 / 64),
      expect.closeTo(3 / 128),
    ]);
    expect(rowsToSettleWinner(six)).toBe(rowsToSettle({ ...six.comparison, alpha: 0.025 / 3 }));
    expect(rowsToSettleWinner(six)).toBeGreaterThan(0);
  });

  test("can be shorter, on the test rows alone", () => {
    expect(judge(binary(0, 9), binary(0, 0, 137), { winnerLength: 80 }).verdict).toBe("shorter");
  });

  test("allows for an earlier run with no look as for three times the challengers", () => {
    const pOf = (options) => judge(binary(9, 1), binary(8, 3), options).comparison.pCombined;
    expect(pOf({ challengers: 3, runsWithoutLook: 1 })).toBeCloseTo(pOf({ challengers: 9 }), 12);
  });

  test("is not better for tiny graded gains that one unseen loss would cancel", () => {
    const [tiny, large] = [0.01, 0.3].map((gain) => judge(graded(repeat(12, gain)), graded(repeat(12, gain))));
    expect(tiny.comparison.pCombined).toBeLessThan(1e-6);
    expect([tiny.verdict, large.verdict]).toEqual(["inconclusive", "better"]);
  });
});

describe("a winner that is no better", () => {
  /** For each number of fixed validation rows: its probability, and the probability that the winner then passes. */
  const outcomesOf = ([onValidation, onTest], chances) =>
    range(onValidation + 1).map((fixed) => ({
      probability: binomialPmf(fixed, onValidation, 0.5),
      passes: sum(
        range(onTest + 1)
          .filter((won) => combine(binary(fixed, onValidation - fixed), binary(won, onTest - won), chances).isBetter)
          .map((won) => binomialPmf(won, onTest, 0.5)),
      ),
    }));

  /** The worst case: the challengers are lucky at different times, and the choice finds the likeliest to pass. */
  function worstCase(changedRows, chances) {
    const outcomes = changedRows.flatMap((rows) => outcomesOf(rows, chances)).sort((a, b) => b.passes - a.passes);
    let [left, total] = [1, 0];
    for (const { probability, passes } of outcomes) {
      total += Math.min(left, probability) * passes;
      left = Math.max(0, left - probability);
    }
    return total;
  }

  test.each([
    ["one challenger", [[11, 18]]],
    ["three alike", repeat(3, [11, 18])],
    ["nine alike", repeat(9, [16, 25])],
    [
      "three that change very different numbers of rows",
      [
        [0, 40],
        [25, 6],
        [12, 12],
      ],
    ],
  ])("passes at most once in 40 under any rule of choice: %s", (_, changedRows) => {
    const share = worstCase(changedRows, changedRows.length);
    expect(share).toBeLessThanOrEqual(0.025);
    expect(share).toBeGreaterThan(0.015);
  });

  test("would pass too often with no correction", () => {
    expect(worstCase(repeat(3, [11, 18]), 1)).toBeGreaterThan(0.04);
  });

  const labelled = (random, row) => {
    const [gold, pick] = ["aab"[row % 3], random() < 0.5 ? "a" : "b"];
    return { score: Number(pick === gold), labels: { gold, picks: [pick] } };
  };

  test.each([
    ["graded scores", (random) => random()],
    ["macro-F1", labelled],
  ])("gets a p-value of 0.2 or less at most a fifth of the time, with %s", (name, scoreOf) => {
    const random = seededRandom(name);
    const draw = () => range(9).map((row) => scoreOf(random, row));
    const trials = range(400).map(() => {
      const [baseline, test] = [draw(), { baseline: draw(), winner: draw() }];
      const luckiest = (chances, winners) =>
        Math.min(...winners.map((winner) => combine({ baseline, winner }, test, chances).pCombined));
      const winners = range(4).map(draw);
      return { corrected: luckiest(4, winners), uncorrected: luckiest(1, winners) };
    });
    const shareOf = (key) => mean(trials.map((trial) => Number(trial[key] <= 0.2)));
    expect(shareOf("corrected")).toBeLessThan(0.2);
    expect(shareOf("uncorrected")).toBeGreaterThan(0.2);
  });
});

test("sampled leads have the spread of all sign flips, and include the observed lead", () => {
  const { baseline, winner } = graded(repeat(100, 0.25));
  const { observed, byChance } = leadsOf(baseline, winner, seededRandom(0));
  expect([observed, byChance.at(-1).lead]).toEqual([25, 25]);
  expect(Math.sqrt(sum(byChance.map(({ lead, probability }) => probability * lead ** 2)))).toBeCloseTo(2.5, 1);
});
