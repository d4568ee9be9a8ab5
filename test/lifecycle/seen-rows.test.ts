import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { rememberSeenRows, unseenTestRows } from "../../src/lifecycle/seen-rows.ts";
import { textFingerprints } from "../../src/task-file/near-duplicates/fingerprints.ts";
import { tokensOf } from "../../src/task-file/near-duplicates/tokens.ts";
import { memoryStores } from "../support/memory-stores.ts";
import { quotedCsv, repeatedTickets, THINGS, thingIn } from "../support/repeated-tickets.ts";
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

async function unseenAfter(first, second) {
  const { records } = memoryStores();
  const before = await load("", { "rows.csv": quotedCsv(first) });
  const after = await load("", { "rows.csv": quotedCsv(second) });
  await rememberSeenRows(records, before.task.name, before.rows);
  return {
    seen: [...before.rows.train, ...before.rows.validation],
    test: after.rows.test,
    unseen: await unseenTestRows(records, after),
  };
}

const chinese = (thing, n) => {
  const own = range(16).map((place) => String.fromCodePoint(0x4e00 + 16 * THINGS.indexOf(thing) + place));
  return `我是${["张伟", "王小明", "李娜"][Math.floor(n / 40)]}，${own.join("")} ${thing} 谢谢`;
};

test.each([
  ["another reference", undefined],
  [
    "another name",
    (thing, n) => `I am ${["Ann", "Bo Li", "Eve"][Math.floor(n / 40)]} and my ${thing} is still not here`,
  ],
  ["another Chinese name", chinese],
])("a seen row that has left the data still rules out its copies with %s", async (_, write) => {
  const { seen, test, unseen } = await unseenAfter(repeatedTickets([0], write), repeatedTickets([1, 2], write));
  const seenThings = texts(seen).map(thingIn);
  expect(unseen).toEqual(test.filter(({ values }) => !seenThings.includes(thingIn(values.text))));
  expect(unseen.length).toBeGreaterThan(0);
  expect(unseen.length).toBeLessThan(test.length);
});

test("a group that moves, because newer rows come first, brings no seen ticket into test", async () => {
  const { seen, test, unseen } = await unseenAfter(repeatedTickets([0, 1]), repeatedTickets([2, 1, 0]));
  const seenThings = texts(seen).map(thingIn);
  expect(unseen).toEqual(test.filter(({ values }) => !seenThings.includes(thingIn(values.text))));
  expect(unseen.length).toBeLessThan(test.length);
});

test("new rows of a template stay test rows", async () => {
  const parity = (from) => range(from, from + 90).map((n) => [`Tell me whether the number ${n} is even or odd`, n % 2]);
  const { test, unseen } = await unseenAfter(parity(1000), parity(2000));
  expect(unseen).toEqual(test);
});

test("a text's fingerprints are stored, so no release may change them", () => {
  expect(textFingerprints(tokensOf("my 2 parcels of order 10423 have not come"))).toMatchInlineSnapshot(`
    [
      "references 1317021407",
      "names -936332734",
      "phrase -2131141274",
      "phrase -294901912",
      "phrase 1818538459",
    ]
  `);
});
