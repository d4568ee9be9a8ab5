import { range, uniqBy } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { seededRandom, shuffled } from "../../src/base/random.ts";
import { SPLITS } from "../../src/task/task.ts";
import { findNearDuplicates } from "../../src/task-file/near-duplicates/find.ts";
import { quotedCsv, repeatedTickets, THINGS, thingIn } from "../support/repeated-tickets.ts";
import { allRows, load, tickets } from "./folders.ts";

const find = (rows) => findNearDuplicates(rows.map(([text, answer]) => ({ values: { text }, answer })));
const pick = (list, serial) => list[Math.floor(serial / THINGS.length) % list.length];
const FORTY_SETS = range(40).map((ticket) => range(10).map((copy) => 40 * copy + ticket));

const NAMES = ["Ann", "Bo Li", "Carlos de la Vega", "Dara O'Neil", "Eve", "Femi Ade", "Gus", "Hana Kim", "Ivo", "Jo"];
const SIGNATURE = range(300).map((n) => THINGS[((n * n + n / 7) % 40) | 0]);
/** A made-up phrase for each ticket, from the letters of one script. */
function phrase(thing, firstLetter, words, separator) {
  const random = seededRandom(thing);
  const word = () => String.fromCodePoint(...range(3).map(() => firstLetter + Math.floor(18 * random())));
  return range(words).map(word).join(separator);
}

describe("forty tickets, each repeated ten times, form forty sets", () => {
  test.each([
    ["a reference", (thing, n) => `Broken ${thing} again! ORD-${7000 + n}-X`],
    ["a small number", (thing, n) => `Ticket ${n}: my ${thing} has still not arrived`],
    ["an e-mail address", (thing, n) => `My ${thing} is late, write to ${pick(THINGS, n)}.fan@example.com`],
    [
      "a name, twice",
      (thing, n) =>
        `${pick(NAMES, n)} here. My new ${thing} stopped working after one day of use. Thanks, ${pick(NAMES, n)}`,
    ],
    ["a date", (thing, n) => `On ${pick(["Monday", "Friday"], n)}, May ${n % 31}, I sent my ${thing} back to you`],
    [
      "a date in lower case",
      (thing, n) => `Mon ${thing} est en panne depuis le ${n} ${pick(["mars", "août", "juin"], n)}, merci de m'aider`,
    ],
    ["a name in lower case", (thing, n) => `hi this is ${pick(NAMES, n).toLowerCase()}, ${phrase(thing, 97, 9, " ")}`],
    [
      "a name, before a long signature",
      (thing, n) => `Hi, I am ${pick(NAMES, n)}. My ${thing} is late. ${SIGNATURE.join(" ")}`,
    ],
    [
      "a Russian name",
      (thing, n) => `Это ${pick(["Анна", "Иван Петров", "Олег"], n)}, ${phrase(thing, 0x430, 7, " ")} ${n} марта`,
    ],
    [
      "a Chinese name and date",
      (thing, n) => `我是${pick(["张伟", "王小明", "李娜"], n)}，${phrase(thing, 0x4e00, 5, "")}，${n}月3日下单`,
    ],
    [
      "a Japanese name",
      (thing, n) =>
        `${pick(["田中", "マリア・ロペス", "佐々木"], n)}です。${phrase(thing, 0x3042, 8, "")}（注文${90_000 + n}）`,
    ],
    [
      "an Arabic name and digits",
      (thing, n) =>
        `أنا ${pick(["محمد علي", "فاطمة", "عمر"], n)} ${phrase(thing, 0x628, 8, " ")} ${(5000 + n).toLocaleString("ar-EG", { useGrouping: false })}`,
    ],
    ["a Thai name", (thing, n) => `ผมชื่อ${pick(["สมชาย", "มาลี", "วิชัย"], n)}${phrase(thing, 0xe01, 12, "")}`],
    ["a JSON record's id", (thing, n) => JSON.stringify({ id: 5000 + n, body: `My ${thing} is broken` })],
  ])("with %s", (_, write) => {
    expect(find(repeatedTickets(range(10), write))).toEqual(FORTY_SETS);
  });

  test("when a copy is mislabelled", () => {
    expect(find(repeatedTickets().map(([text, answer], row) => [text, row < 40 ? "other" : answer]))).toEqual(
      FORTY_SETS,
    );
  });

  test("when the answer repeats the reference", () => {
    const rows = repeatedTickets().map(([text, queue]) => [text, JSON.stringify({ queue, order: text.slice(-5) })]);
    expect(find(rows)).toEqual(FORTY_SETS);
  });
});

describe("rows that really differ are not joined", () => {
  const random = seededRandom("templates");
  const upTo = (limit) => 1 + Math.floor(random() * limit);
  const thing = () => THINGS[upTo(40) - 1];
  const context = `The shop lists these goods: ${SIGNATURE.join(" ")}.`;
  test.each([
    ["arithmetic", (_, a = upTo(9999), b = upTo(9999)) => [`What is the sum of ${a} and ${b}?`, `${a + b}`]],
    [
      "word problems",
      (n, a = upTo(90), b = upTo(9)) => [
        `Ann buys ${a} ${THINGS[n % 40]} boxes and loses ${b} of them. How many are left?`,
        `${a - b}`,
      ],
    ],
    [
      "a choice between two numbers",
      (_, a = upTo(9999), b = upTo(9999)) => [`Which is the larger of ${a} and ${b}?`, `${Math.max(a, b)}`],
    ],
    [
      "yes or no, in many small families",
      (n, a = upTo(99)) => [
        `Is a ${THINGS[n % 40]} at ${a} dollars cheaper than ${THINGS[Math.floor(n / 120)]} at 50?`,
        `${a < 50}`,
      ],
    ],
    [
      "pairs that differ in one word",
      (n) => [`the man owns a ${thing()}. the man does not own a ${thing()}`, n % 2 ? "entailment" : "neutral"],
    ],
    [
      "questions about one long context",
      (n) => [`${context} Does it list a ${THINGS[n % 40]} before a ${THINGS[Math.floor(n / 40)]}?`, "yes"],
    ],
    [
      "records with a rare label",
      (n) => [
        JSON.stringify({ plan: "gold", note: "asks for a higher limit", income: 20_000 + 37 * n }),
        n % 20 ? "deny" : "approve",
      ],
    ],
    [
      "records whose label follows one field",
      (n) => [`plan: ${THINGS[n % 3]}, income: ${20_000 + n}, balance: ${9000 - n}`, `${n % 3}`],
    ],
    ["one template without answers", (n) => [`Write a short poem about the number ${n}`, ""]],
    ["a few templates", (n) => [`Customer ${n} has a question about a ${THINGS[n % 8]}`, `${n % 8}`]],
  ])("%s", (_, make) => {
    const rows = range(400).map((n) => make(n));
    expect(find(uniqBy(rows, ([text]) => text))).toEqual([]);
  });
});

const placesOf = ({ rows }) => new Map(SPLITS.flatMap((split) => rows[split].map((row) => [row.values.text, split])));
const loadRows = (rows, yaml = "", header = undefined) => load(yaml, { "rows.csv": quotedCsv(rows, header) });
const distinct = (rows, of) => new Set(rows.map(of)).size;

describe("near-duplicates", () => {
  test("share a split and a group, and a note names them", async () => {
    const loaded = await loadRows(repeatedTickets());
    const rows = allRows(loaded);
    const places = placesOf(loaded);
    expect(rows).toHaveLength(400);
    expect(distinct(rows, ({ group }) => group)).toBe(40);
    expect(distinct(rows, ({ values: { text }, group }) => `${thingIn(text)} ${group} ${places.get(text)}`)).toBe(40);
    expect(loaded.notes).toContainEqual(
      expect.stringMatching(/^Grouped 360 near-duplicates .* rows.csv:42 \(like rows.csv:2\)/),
    );
  });

  test("move no earlier row as the data grows, and leave other rows as they were", async () => {
    const others = tickets(60);
    let before = await loadRows(others);
    for (const copies of [1, 2, 3, 10]) {
      const after = await loadRows([...others, ...repeatedTickets(range(copies))]);
      expect(Object.fromEntries(placesOf(after))).toMatchObject(Object.fromEntries(placesOf(before)));
      expect(allRows(after).filter((row) => "group" in row)).toHaveLength(copies === 1 ? 0 : 40 * copies);
      before = after;
    }
  });

  test("leave no split empty, however few tickets there are", async () => {
    for (const from of range(0, 40, 5)) {
      const loaded = await loadRows(repeatedTickets().filter((_, row) => range(from, from + 5).includes(row % 40)));
      expect(distinct(allRows(loaded), ({ group }) => group)).toBe(5);
      expect(SPLITS.filter((split) => loaded.rows[split].length === 0)).toEqual([]);
    }
  });

  test("join the split.by groups that they are in, under a hash", async () => {
    const rows = repeatedTickets(range(2)).flatMap(([text, answer], n) => [
      [`chat-${n}`, text, answer],
      [`chat-${n}`, `Follow-up ${n}`, answer],
    ]);
    const loaded = await loadRows(rows, "split: { by: chat }", "chat,text,answer");
    const places = placesOf(loaded);
    expect(allRows(loaded)).toHaveLength(160);
    expect(distinct(allRows(loaded), ({ values, group }) => `${group} ${places.get(values.text)}`)).toBe(40);
    expect(allRows(loaded).filter(({ group }) => !/^[0-9a-f]{32}$/.test(group))).toEqual([]);
  });

  test("do not chain all conversations through a message that recurs in each", async () => {
    const rows = range(60).flatMap((n) => [
      [n, `Opening ${n}`, "bug"],
      [n, `Detail ${n}`, "bug"],
      [n, `Thanks, that solved case ${4000 + n}`, "closed"],
    ]);
    const loaded = await loadRows(rows, "split: { by: chat }", "chat,text,answer");
    expect(allRows(loaded)).toHaveLength(121);
    expect(distinct(allRows(loaded), ({ group }) => group)).toBe(60);
    expect(loaded.notes).toContainEqual(expect.stringContaining("Left out 59 near-duplicates"));
  });
});

describe("in the user's own splits", () => {
  const data = "data: { train: a.csv, validation: b.csv, test: c.csv }";

  test("a test row is left out if its near-duplicate is in train or validation", async () => {
    const all = repeatedTickets(range(3));
    const loaded = await load(data, {
      "a.csv": quotedCsv(all.slice(0, 10)),
      "b.csv": quotedCsv(all.slice(10, 20)),
      "c.csv": quotedCsv(shuffled(all.slice(40), seededRandom("order"))),
    });
    expect(SPLITS.map((split) => loaded.rows[split].length)).toEqual([10, 10, 40]);
    expect(new Set(loaded.rows.test.map(({ values }) => thingIn(values.text)))).toEqual(new Set(THINGS.slice(20)));
    expect(distinct(loaded.rows.test, ({ group }) => group)).toBe(20);
  });

  test("split.by groups the rows, and keeps a group that the search sees out of test", async () => {
    const file = (from, to) =>
      quotedCsv(
        range(from, to).map((n) => [n >> 1, `Ticket ${n}`, "bug"]),
        "chat,text,answer",
      );
    const loaded = await load(`${data}\nsplit: { by: chat }`, {
      "a.csv": file(0, 10),
      "b.csv": file(10, 21),
      "c.csv": file(21, 40),
    });
    expect(loaded.rows.test).toHaveLength(18);
    expect(distinct(loaded.rows.test, ({ group }) => group)).toBe(9);
  });
});
