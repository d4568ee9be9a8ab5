/** Prints the part of `bench:trust` about groups. It also runs alone. */
import { percent } from "../../src/base/format.ts";
import { type GroupedTask, groupedRuns } from "./groups.ts";

const TRIALS = { noBetter: 2000, better: 500, macroF1: 500 };
const ROWS = 200;
const LARGE = 30;
const UNEVEN = [1, 1, 1, 1, 1, 1, 2, 2, 3, 5, 8, LARGE];

const even = (alike: number, sizes: number[]) =>
  sizes.map((size): [string, Partial<GroupedTask>] => [`Groups of ${size}`, { sizes: [size], alike }]);

const CASES: [string, Partial<GroupedTask>][] = [
  ...even(1, [1, 2, 5, 10]),
  ...even(0.5, [2, 5, 10]),
  ...even(0, [10]),
  ["One row in ten has a twin", { sizes: [...new Array(18).fill(1), 2] }],
  ["Groups of 1 to 10", { sizes: [1, 2, 5, 10] }],
  ["Groups of 1 to 10", { sizes: [1, 2, 5, 10], alike: 0.5 }],
  [`Groups of 1 to ${LARGE}`, { sizes: UNEVEN }],
  [`Groups of 1 to ${LARGE}`, { sizes: UNEVEN, alike: 0.5 }],
  // The two gains cancel over all rows.
  [
    `Groups of 1 to ${LARGE}, the large ones lose`,
    { sizes: UNEVEN, alike: 0.5, gain: (size) => (size === LARGE ? -0.13 : 0.15) },
  ],
  ["Six groups of 10", { sizes: [10], alike: 0.5, rows: 60 }],
  ["Groups of 5, 1,000 rows", { sizes: [5], rows: 1000 }],
  ["Groups of 10, macro-F1", { sizes: [10], macroF1: true }],
];

console.log(`\nRows in groups (${ROWS} test rows): first runs that call a winner better, and the interval's coverage`);
for (const [name, settings] of CASES) {
  const task = { sizes: [1], alike: 1, rows: ROWS, gain: () => 0, ...settings };
  const equal = groupedRuns(task, task.macroF1 ? TRIALS.macroF1 : TRIALS.noBetter);
  const ahead = groupedRuns({ ...task, gain: (size) => task.gain(size) + 0.1 }, TRIALS.better);
  console.log(
    `  ${name}, ${100 * task.alike}% alike. No better: counting rows ${percent(equal.countingRows)}, ` +
      `test rows alone ${percent(equal.testRowsAlone)}, with validation ${percent(equal.combined)}, ` +
      `coverage ${percent(equal.covered)}. Ten points better: found ${percent(ahead.combined)}, coverage ${percent(ahead.covered)}`,
  );
}
