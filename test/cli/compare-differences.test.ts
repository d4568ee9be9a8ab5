import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { differencesOf } from "../../cli/compare/differences.ts";
import { conclusionOf } from "../../cli/compare/words.ts";
import { seededRandom } from "../../src/base/random.ts";
import { tQuantile } from "../../src/statistics/student-t.ts";

const rightOn = (right, rows = 100) => range(rows).map((row) => Number(row < right));
const side = (label, ...rights) => ({ label, seeds: rights.map((right) => rightOn(right)) });
const width = ({ interval: [low, high] }) => high - low;
const START = side("starting prompt", 50);

test.each([
  [0.05, 1, 12.706],
  [0.05, 2, 4.303],
  [0.01, 5, 4.032],
  [0.05, 30, 2.042],
  [0.001, 1000, 3.3],
])("t for a probability of %d and %d degrees of freedom is %d, as in published tables", (probability, degrees, t) => {
  expect(tQuantile(probability, degrees)).toBeCloseTo(t, 3);
});

test("seeds that give the same answers do not narrow the interval, and seeds that differ widen it", () => {
  const [one] = differencesOf([START, side("a", 60)]);
  expect(one.gain).toBeCloseTo(0.1);
  expect(one.verdict).toBe("better");
  expect(width(differencesOf([START, side("a", 60, 60, 60, 60, 60)])[0])).toBeCloseTo(width(one), 9);
  expect(differencesOf([START, side("a", 50, 60, 70)])[0].verdict).toBe("inconclusive");
});

test("more pairs widen each interval, by Bonferroni's rule", () => {
  const [alone] = differencesOf([START, side("a", 60)]);
  const ten = differencesOf([START, ...["a", "b", "c", "d"].map((label) => side(label, 60))]);
  expect(ten).toHaveLength(10);
  expect(width(ten[0]) / width(alone)).toBeCloseTo(2.807 / 1.96, 2);
});

test("macro-F1 is recomputed, not averaged over rows", () => {
  const scoresOf = (pickOf) =>
    range(200).map((row) => {
      const gold = row < 40 ? "rare" : "common";
      return { score: Number(pickOf(gold) === gold), labels: { gold, picks: [pickOf(gold)] } };
    });
  const [lazy, perfect] = [scoresOf(() => "common"), scoresOf((gold) => gold)];
  const [pair] = differencesOf([
    { label: "lazy", seeds: [lazy] },
    { label: "perfect", seeds: [perfect, perfect] },
  ]);
  expect(pair.gain).toBeCloseTo(1 - 320 / 360 / 2);
  expect(pair.interval[0]).toBeGreaterThan(0.4);
});

test("of four equally good optimizers whose seeds vary, one is called better at most 5% of the time", () => {
  const random = seededRandom("equals");
  const falseAlarms = range(400).filter(() => {
    const difficulty = range(200).map(random);
    const run = () => {
      const skill = 0.5 + 0.1 * (random() + random() + random());
      return difficulty.map((usual) => Number((random() < 0.7 ? usual : random()) < skill));
    };
    const sides = ["a", "b", "c", "d"].map((label) => ({ label, seeds: range(3).map(run) }));
    return differencesOf(sides).some(({ verdict }) => verdict !== "inconclusive");
  });
  expect(falseAlarms.length).toBeLessThanOrEqual(20);
});

test.each([
  [52, 53, "No optimizer is shown to beat the starting prompt."],
  [80, 82, "a and b beat the starting prompt. No optimizer is shown to beat all the others."],
  [95, 70, "a beats the starting prompt and every other optimizer."],
  [20, 70, "b beats the starting prompt and every other optimizer."],
])("scores of %d and %d conclude: %s", (a, b, sentence) => {
  const optimizers = [side("a", a), side("b", b)];
  expect(conclusionOf({ optimizers, differences: differencesOf([START, ...optimizers]) })).toBe(sentence);
});
