/** Measures selection and the verdict on a simulated student. Fixed seeds give the same figures on any machine. */
import { meanBy } from "es-toolkit";
import { percent, points } from "../src/base/format.ts";
import { holdsTable } from "./trust/holds.ts";
import { regretOf } from "./trust/selection.ts";
import { firstRuns, months, type Search, type Shares, TEST_ROWS, VALIDATION_ROWS } from "./trust/small-task.ts";
import { coverage, falsePromotions, power } from "./trust/verdicts.ts";

const inPoints = (share: number, digits = 1) => `${(100 * share).toFixed(digits)} points`;

console.log("All figures are from a simulated student.\n\nChoosing the winner among ten candidates");
for (const [name, rows] of [
  ["espo-paper", 30],
  ["espo", 300],
  ["espo-paper", 300],
] as const) {
  const { regret, calls } = regretOf(name, rows);
  console.log(`  ${name}, ${rows} validation rows: mean regret ${inPoints(regret, 2)}, ${calls} student calls`);
}

console.log("\nMonths (30 nightly runs) with a false promotion, by the prompt tested in each run");
for (const [scenario, label] of [
  ["worse", "A new one, about a point worse"],
  ["equal", "A new one, exactly as good"],
  ["repeated", "The same one, exactly as good, with a student whose replies vary"],
] as const) {
  for (const newRowsPerDay of [0, 5]) {
    const testRows = newRowsPerDay === 0 ? "200 test rows" : `Growing by ${newRowsPerDay} rows a day`;
    console.log(`  ${label}. ${testRows}: ${percent(falsePromotions(newRowsPerDay, scenario))}`);
  }
}
console.log(`\nFirst runs that call a gain from 72% to 82% on 200 rows better: ${percent(power(0.72, 0.82))}`);

const nameOf = (search: Search) =>
  search === "bred" ? "Bred on the validation rows, no better" : `Challengers at ${search.map(points).join(", ")}`;
const byRule = ({ testRowsAlone, espo, uncorrected }: Shares) =>
  `test rows alone ${percent(testRowsAlone)}, espo ${percent(espo)}, uncorrected ${percent(uncorrected)}`;

console.log(`\nA task of 200 rows (${VALIDATION_ROWS} validation, ${TEST_ROWS} test)`);
console.log("  First runs that choose a winner with a true gain of 10 points, and call it better");
for (const search of [[0.1, 0.1, 0.1], [0.1, 0.05, 0], [0.1, 0, 0], [0.1]]) {
  const { testRowsAlone, espo } = firstRuns(search, (gain) => gain === 0.1);
  const ratio = `${(espo / testRowsAlone).toFixed(2)} times as often`;
  console.log(`    ${nameOf(search)}: test rows alone ${percent(testRowsAlone)}, espo ${percent(espo)}, ${ratio}`);
}
const noBetter: Search[] = [[0], [0, 0, 0], new Array(9).fill(0), [0, -0.05, -0.1], "bred"];
console.log("  First runs that call a winner better when it is not");
for (const search of [...noBetter, [0.1, 0, 0], [0.03, 0, 0]])
  console.log(`    ${nameOf(search)}: ${byRule(firstRuns(search, (gain) => gain <= 0))}`);
console.log("  Months (30 nightly runs) in which any run does so");
for (const search of noBetter) console.log(`    ${nameOf(search)}: ${byRule(months(search))}`);

console.log("\nThe 95% interval, over baseline scores from 30% to 95% and gains from 0 to 20 points");
const cases = [0.3, 0.5, 0.7, 0.85, 0.95].flatMap((baseline) =>
  [0, 0.03, 0.1, 0.2].filter((gain) => baseline + gain < 0.99).map((gain) => [baseline, gain] as const),
);
for (const kind of ["binary", "graded"] as const) {
  for (const rows of [30, 60, 200]) {
    const results = cases.map(([baseline, gain]) => coverage(kind, rows, baseline, gain));
    const lowest = Math.min(...results.map(({ covered }) => covered));
    console.log(
      `  ${kind}, ${rows} test rows: lowest coverage ${percent(lowest)}, mean width ${inPoints(meanBy(results, ({ width }) => width))}`,
    );
  }
}

console.log(`\nPromotions that are held for a fall on some label\n${holdsTable()}`);

await import("./trust/groups-main.ts");
