/** How often a promotion is held for a fall on some label: wrongly for a harmless gain, and rightly for a real fall. */
import { meanBy, range } from "es-toolkit";
import { percent } from "../../src/base/format.ts";
import { seededRandom } from "../../src/base/random.ts";
import { fallsIn } from "../../src/results/falls.ts";
import { markdownTable } from "../markdown-table.ts";

const TRIALS = 2000;
const LABELS = [2, 5, 20, 77];
const ROWS = [130, 530];
const BASELINE = 0.6;
/** Even a harmless winner gets this share of all rows wrong that the baseline got right, and fixes as many others. */
const BROKEN = 0.05;
const RARE_SHARE = 0.05;

/** Returns the winner's true gain on a row, which `position` (0 to 1) gives its label. */
type Gain = (position: number, labels: number) => number;

const CASES: [name: string, gain: Gain, hasRareLabel?: true][] = [
  ["Every label gains 10 points", () => 0.1],
  [
    "Half the labels gain 20, and the rest nothing",
    (position, labels) => (position * labels < Math.floor(labels / 2) ? 0.2 : 0),
  ],
  ["A rare label falls from 60% to 0%", (position) => (position < RARE_SHARE ? -BASELINE : 0.1), true],
];

function isHeld([name, gainAt, hasRareLabel]: (typeof CASES)[number], labels: number, rows: number, trial: number) {
  const random = seededRandom("holds", name, labels, rows, trial);
  const tested = range(rows).map((index) => {
    const [position, draw] = [random(), random()];
    const answer = hasRareLabel && position < RARE_SHARE ? "rare" : `label ${Math.floor(position * labels)}`;
    const gain = gainAt(position, labels);
    // The winner is right on a stretch of `draw` that starts past the rows that it breaks.
    const [before, after] = [draw < BASELINE, draw >= BROKEN && draw < BROKEN + BASELINE + gain];
    return {
      row: { key: String(index), source: "", values: {}, answer },
      before: { score: Number(before), answer: "" },
      after: { score: Number(after), answer: "" },
    };
  });
  return fallsIn(tested, { name: "exact" }, trial).length > 0;
}

export function holdsTable(): string {
  const rows = CASES.flatMap((heldCase) =>
    ROWS.map((size) => [
      heldCase[0],
      String(size),
      ...LABELS.map((labels) =>
        percent(meanBy(range(TRIALS), (trial) => Number(isHeld(heldCase, labels, size, trial)))),
      ),
    ]),
  );
  return markdownTable(["Held", "Rows", ...LABELS.map((labels) => `${labels} labels`)], rows);
}
