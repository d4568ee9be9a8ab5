/** Measures selection and the verdict on a simulated student. Seeded, so the figures are the same on any machine. */
import { meanBy } from "es-toolkit";
import { percent } from "../src/base/format.ts";
import { regretOf } from "./trust/selection.ts";
import { coverage, falsePromotions, power } from "./trust/verdicts.ts";

const inPoints = (share: number, digits = 1) => `${(100 * share).toFixed(digits)} points`;

console.log("All figures are from a simulated student.\n\nSelection among ten candidates");
for (const [name, rows] of [
  ["espo-paper", 30],
  ["espo", 300],
  ["espo-paper", 300],
] as const) {
  const { regret, calls } = regretOf(name, rows);
  console.log(`  ${name}, ${rows} validation rows: mean regret ${inPoints(regret, 2)}, ${calls} student calls`);
}

console.log("\nMonths of 30 nights with a false promotion, from 200 test rows");
for (const challengers of ["worse", "equal", "repeated"] as const) {
  for (const growth of [0, 5]) {
    console.log(
      `  ${challengers} challengers, ${growth} new rows a night: ${percent(falsePromotions(growth, challengers))}`,
    );
  }
}
console.log(`\nFirst runs that call a gain from 72% to 82% on 200 rows better: ${percent(power(0.72, 0.82))}`);

console.log("\nThe 95% interval, over baselines from 30% to 95% and gains from 0 to 20 points");
const cases = [0.3, 0.5, 0.7, 0.85, 0.95].flatMap((baseline) =>
  [0, 0.03, 0.1, 0.2].filter((gain) => baseline + gain < 0.99).map((gain) => [baseline, gain] as const),
);
for (const kind of ["binary", "graded"] as const) {
  for (const rows of [30, 60, 200]) {
    const results = cases.map(([baseline, gain]) => coverage(kind, rows, baseline, gain));
    const lowest = Math.min(...results.map(({ covered }) => covered));
    console.log(
      `  ${kind}, ${rows} rows: lowest coverage ${percent(lowest)}, mean width ${inPoints(meanBy(results, ({ width }) => width))}`,
    );
  }
}
