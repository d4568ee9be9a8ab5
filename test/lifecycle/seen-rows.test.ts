import { expect, test } from "vitest";
import { rememberSeenRows, unseenTestRows } from "../../src/lifecycle/seen-rows.ts";
import { memoryStores } from "../support/memory-stores.ts";
import { csv, LABELS, load } from "../task-file/folders.ts";

const rows = Array.from({ length: 90 }, (_, n) => [
  `My parcel number ${n} is late`,
  `A plan shared by many ${n % 2}`,
  LABELS[n % 3],
]);
const loadWithInput = (input) => load(`input: "${input}"`, { "rows.csv": csv(rows, "text,plan,answer") });
const texts = (some) => some.map((row) => row.values.text);

test.each([
  ["gains a column", "{{text}}", "{{plan}}: {{text}}"],
  ["loses a column", "{{plan}}: {{text}}", "{{text}}"],
])(
  "when the student's input %s, exactly the rows never trained or validated on stay test rows",
  async (_, first, second) => {
    const { records } = memoryStores();
    const [before, after] = [await loadWithInput(first), await loadWithInput(second)];
    await rememberSeenRows(records, before.task.name, before.rows);
    const expected = texts(after.rows.test).filter((text) => texts(before.rows.test).includes(text));
    expect(expected.length).toBeGreaterThan(0);
    expect(expected.length).toBeLessThan(after.rows.test.length);
    expect(texts(await unseenTestRows(records, after))).toEqual(expected);
    expect(await unseenTestRows(records, before)).toEqual(before.rows.test);
  },
);
