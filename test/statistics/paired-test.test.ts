import { sum } from "es-toolkit";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { seededRandom } from "../../src/base/random.ts";
import { pairedTest, rowsToSettle, smallestDetectableGain, verdictOf } from "../../src/statistics/paired-test.ts";

const repeat = (count, value) => Array(count).fill(value);
const SAME_LENGTH = { baseline: 100, winner: 100 };

/** Compares two prompts whose scores differ by these amounts. */
const withChanges = (changes, options) =>
  pairedTest(
    changes.map((change) => Math.max(0, -change)),
    changes.map((change) => Math.max(0, change)),
    { seed: 0, ...options },
  );
const binary = (fixed, broken, rows, options) =>
  withChanges([...repeat(fixed, 1), ...repeat(broken, -1), ...repeat(rows - fixed - broken, 0)], options);

describe("binary scores", () => {
  test("9 fixed and 1 broken of 30 give the figures worked by hand", () => {
    // Of 2^10 sign patterns, 1 + 10 have nine or more fixed. Bonett-Price: 8/32 ± 1.96 √((12/32 − (8/32)²) / 32).
    expect(binary(9, 1, 30)).toEqual({
      rows: 30,
      baselineScore: 1 / 30,
      winnerScore: 9 / 30,
      gain: 8 / 30,
      interval: [expect.closeTo(0.05631, 5), expect.closeTo(0.44369, 5)],
      method: "sign-test",
      pBetter: expect.closeTo(11 / 1024, 12),
      pWorse: expect.closeTo(1023 / 1024, 12),
      alpha: 0.025,
      fixed: 9,
      broken: 1,
    });
  });

  test("equal prompts give no evidence, and an interval that is still wide", () => {
    // 1.96 √2 / 32
    const interval = [expect.closeTo(-0.08662, 5), expect.closeTo(0.08662, 5)];
    expect(binary(0, 0, 30)).toMatchObject({ pBetter: 1, pWorse: 1, interval });
  });

  test("the test equals the sum of binomial coefficients", () => {
    fc.assert(
      fc.property(fc.nat(400), fc.nat(400), (fixed, broken) => {
        let [ways, tail] = [1n, 0n];
        for (let k = 0; k <= broken; k++) {
          tail += ways;
          ways = (ways * BigInt(fixed + broken - k)) / BigInt(k + 1);
        }
        expect(binary(fixed, broken, 801).pBetter / (Number(tail) / 2 ** (fixed + broken))).toBeCloseTo(1, 9);
      }),
    );
  });

  test("100,000 rows neither overflow nor underflow", () => {
    // The normal limit: z = (50,310 − 0.5 − 50,000) / √25,000 = 1.95745.
    expect(binary(50_310, 49_690, 100_000).pBetter).toBeCloseTo(0.025147, 5);
    expect(binary(100_000, 0, 100_000)).toMatchObject({ pBetter: 0, pWorse: 1 });
  });
});

describe("graded scores", () => {
  test("four changes give the figures worked by hand", () => {
    // Of 16 sign patterns, 5 total 0.8 or more: those that flip nothing, or −0.3 alone or with 0.1, 0.2 or both.
    expect(withChanges([0.1, 0.2, -0.3, 0.8, 0])).toMatchObject({
      method: "permutation-test",
      pBetter: 5 / 16,
      pWorse: 13 / 16,
      fixed: 3,
      broken: 1,
    });
  });

  test("rounding error is not a change", () => {
    expect(pairedTest(repeat(50, 0.3), repeat(50, 0.1 + 0.2), { seed: 0 })).toMatchObject({ fixed: 0, pBetter: 1 });
  });

  test.each([
    [20, 10, 12],
    [60, 40, 2],
    [1040, 960, 1],
  ])("%i equal gains and %i equal losses agree with the sign test", (fixed, broken, digits) => {
    const changes = [...repeat(fixed, 0.5), ...repeat(broken, -0.5)].map((change, row) => [change, Math.sin(row ** 2)]);
    const mixed = changes.sort((a, b) => a[1] - b[1]).map(([change]) => change);
    expect(withChanges(mixed).pBetter).toBeCloseTo(binary(fixed, broken, fixed + broken).pBetter, digits);
  });

  test("a sampled test follows its seed", () => {
    const changes = Array.from({ length: 60 }, (_, row) => Math.sin(row) / 2 + 0.05);
    expect(withChanges(changes)).toEqual(withChanges(changes));
    expect(withChanges(changes, { seed: 1 }).pBetter).not.toBe(withChanges(changes).pBetter);
  });

  test("a strict alpha can be reached, and is not reached by weaker evidence", () => {
    const verdict = (fixed, alpha) =>
      verdictOf(withChanges([...repeat(fixed, 0.5), ...repeat(40 - fixed, -0.5)], { alpha }), SAME_LENGTH);
    // The true p-values are 7e-7 for 35 of 40, and 9e-5 for 32.
    expect([verdict(35, 1e-5), verdict(32, 1e-5), verdict(40, 1e-8)]).toEqual(["better", "inconclusive", "better"]);
  });

  test("when rare losses cancel steady gains, the interval contains 0 and the verdict is never better", () => {
    const random = seededRandom("rare losses");
    const trial = () => withChanges(Array.from({ length: 20 }, () => (random() < 0.05 ? -0.76 : 0.04)));
    const trials = Array.from({ length: 300 }, trial);
    expect(trials.filter(({ interval }) => interval[0] <= 0 && interval[1] >= 0).length).toBeGreaterThan(285);
    expect(trials.filter(({ pBetter }) => pBetter <= 0.025).length).toBeGreaterThan(60);
    expect(trials.filter((result) => verdictOf(result, SAME_LENGTH) === "better")).toEqual([]);
  });
});

test("swapping the prompts mirrors the result, and the interval has width and contains the gain", () => {
  const changes = fc.oneof(
    fc.array(fc.constantFrom(-1, 0, 1), { minLength: 1, maxLength: 80, size: "max" }),
    fc.array(fc.double({ min: -1, max: 1, noNaN: true }), { minLength: 1, maxLength: 40, size: "max" }),
  );
  fc.assert(
    fc.property(changes, (drawn) => {
      const [forward, back] = [withChanges(drawn), withChanges(drawn.map((change) => -change))];
      expect(back.pWorse).toBeCloseTo(forward.pBetter, 12);
      expect(back.interval[1]).toBeCloseTo(-forward.interval[0], 12);
      expect(forward.interval[1]).toBeGreaterThan(forward.interval[0]);
      expect(forward.gain).toBeGreaterThanOrEqual(forward.interval[0]);
      expect(forward.gain).toBeLessThanOrEqual(forward.interval[1]);
    }),
  );
});

test.each([
  [[], []],
  [[1], [1, 0]],
  [[1], [Number.NaN]],
  [[1], [null]],
  [[7], [1]],
])("%j and %j are not compared", (baseline, winner) => {
  expect(() => pairedTest(baseline, winner, { seed: 0 })).toThrow(RangeError);
});

test.each([
  [6, 0, 30, 100, "better"],
  [6, 0, 30, 10, "better"],
  [5, 0, 30, 100, "inconclusive"],
  [0, 6, 30, 10, "worse"],
  [0, 0, 137, 80, "shorter"],
  [0, 0, 137, 81, "inconclusive"],
  [0, 0, 136, 80, "inconclusive"],
  [0, 10, 5000, 50, "worse"],
])("%i fixed and %i broken of %i, at %i percent of the length, is %s", (fixed, broken, rows, winner, verdict) => {
  const comparison = { ...binary(fixed, broken, rows), winnerScore: 0.5 };
  expect(verdictOf(comparison, { baseline: 100, winner })).toBe(verdict);
});

test("a winner that gets nothing right is never shorter, even where the starting prompt gets nothing right either", () => {
  const both = (scores) => verdictOf(pairedTest(scores, scores, { seed: 0 }), { baseline: 100, winner: 1 });
  expect([both(repeat(200, 0)), both([1, ...repeat(199, 0)])]).toEqual(["inconclusive", "shorter"]);
});

test("a smaller alpha asks for more evidence", () => {
  expect(verdictOf(binary(6, 0, 30, { alpha: 0.01 }), SAME_LENGTH)).toBe("inconclusive");
  expect(smallestDetectableGain(200, 0.001)).toBeGreaterThan(smallestDetectableGain(200));
});

describe("planning", () => {
  /** The share of 600 simulated tests that end as `better`. */
  function power(rows, change) {
    const random = seededRandom("power", rows);
    const trial = () => withChanges(Array.from({ length: rows }, () => change(random())));
    return sum(Array.from({ length: 600 }, () => Number(verdictOf(trial(), SAME_LENGTH) === "better"))) / 600;
  }
  const changing = (fixed, broken, size) => (draw) => (draw < fixed ? size : draw < fixed + broken ? -size : 0);

  test.each([30, 200])("the smallest detectable gain on %i rows is found four times in five", (rows) => {
    expect(power(rows, changing(0.05 + smallestDetectableGain(rows), 0.05, 1))).toBeCloseTo(0.8, 1);
  });

  test.each([0, 1, 5])("%i rows can detect no gain", (rows) => {
    expect(smallestDetectableGain(rows)).toBeUndefined();
  });

  test("adding the suggested rows settles a binary comparison four times in five", () => {
    expect(power(50 + rowsToSettle(binary(8, 3, 50)), changing(8 / 50, 3 / 50, 1))).toBeCloseTo(0.8, 1);
    expect(rowsToSettle(binary(3, 8, 50))).toBe(rowsToSettle(binary(8, 3, 50)));
  });

  test("adding the suggested rows settles a graded comparison about four times in five", () => {
    const more = rowsToSettle(withChanges([...repeat(4, 0.5), ...repeat(16, 0)]));
    expect(Math.abs(power(20 + more, changing(0.2, 0, 0.5)) - 0.8)).toBeLessThan(0.1);
  });

  test("no rows are suggested when the gain is zero, tiny or already settled", () => {
    const comparisons = [binary(4, 4, 50), binary(5001, 5000, 20_000), binary(9, 0, 50)];
    expect(comparisons.map(rowsToSettle)).toEqual([undefined, undefined, undefined]);
  });
});
