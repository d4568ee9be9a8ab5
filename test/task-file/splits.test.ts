import { createHash } from "node:crypto";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { SPLITS } from "../../src/task/task.ts";
import { completeShares, rowsWithLowestKeys } from "../../src/task-file/splits.ts";
import { allRows, csv, load, problemsOf, rowWith, tickets } from "./folders.ts";

const splitByKey = ({ rows }) =>
  Object.fromEntries(SPLITS.flatMap((split) => rows[split].map((row) => [row.key, split])));
const sizes = ({ rows }) => SPLITS.map((split) => rows[split].length);
const FEW_RUNS = { numRuns: 15 };

describe("hash splits", () => {
  it("move no row as the data grows or is reordered", async () => {
    const grown = fc.shuffledSubarray(tickets(150), { minLength: 80 });
    await fc.assert(
      fc.asyncProperty(grown, async (rows) => {
        const before = await load("", { "rows.csv": csv(rows.slice(0, 40)) });
        const after = await load("", { "rows.csv": csv(rows.toReversed()) });
        expect(splitByKey(after)).toMatchObject(splitByKey(before));
        expect(Object.keys(splitByKey(after))).toHaveLength(rows.length);
      }),
      FEW_RUNS,
    );
  });

  it("keep a group together", async () => {
    const groups = fc.array(fc.nat(200), { minLength: 80, maxLength: 120 });
    await fc.assert(
      fc.asyncProperty(groups, async (ids) => {
        const rows = ids.flatMap((id, index) => [
          [`Chat ${id}`, `${id} opens ${index}`, "bug"],
          [`chat ${id}`, `${id} closes ${index}`, "bug"],
        ]);
        const loaded = await load("split: { by: chat }", { "rows.csv": csv(rows, "chat,text,answer") });
        const chats = SPLITS.flatMap((split) => [
          ...new Set(loaded.rows[split].map((row) => row.values.text.split(" ")[0])),
        ]);
        expect(chats).toHaveLength(new Set(ids).size);
      }),
      FEW_RUNS,
    );
  });

  it("ignore the id, the answer, the seed, the wording and the order of columns", async () => {
    const rows = tickets(40).map(([text, answer], index) => [index, text, `Subject ${index}`, answer]);
    const before = await load('input: "{{text}} {{subject}}"', { "rows.csv": csv(rows, "id,text,subject,answer") });
    const after = await load('seed: 7\ninput: "About {{Subject}}: {{text}} ({{subject}})"', {
      "rows.csv": csv(
        rows.map(([id, text, subject]) => ["other", subject, text.toUpperCase(), id + 100]),
        "answer,subject,text,id",
      ),
    });
    expect(splitByKey(after)).toEqual(splitByKey(before));
  });

  it("use a hash of a row's normalized text as its key, which no release may change", async () => {
    const key = createHash("sha256").update("ticket 0").digest("hex").slice(0, 32);
    expect(rowWith(await load(), "Ticket 0").key).toBe(key);
  });

  it("follow the default shares", async () => {
    const loaded = await load("maxRows: { train: 9999, validation: 9999, test: 9999 }", {
      "rows.csv": csv(tickets(4000)),
    });
    expect(sizes(loaded).map((size) => size / 4000)).toEqual(
      [0.35, 0.25, 0.4].map((share) => expect.closeTo(share, 1.4)),
    );
  });

  it.each([
    [{}, [35, 25, 40]],
    [{ train: 70, validation: 30 }, [70, 30, 0]],
    [{ test: 40 }, [35, 25, 40]],
    [{ train: 0.5, validation: 0.25 }, [0.5, 0.25, 0.25]],
    [{ train: 2, validation: 1, test: 1 }, [2, 1, 1]],
  ])("complete the shares %j", (given, shares) => {
    expect(Object.values(completeShares(given))).toEqual(shares);
  });

  it("may leave test empty, but not train or validation", async () => {
    expect((await load("split: { test: 0 }")).rows.test).toEqual([]);
    expect(await problemsOf(load("split: { train: 100 }"))).toEqual([
      expect.stringContaining("no rows for validation"),
    ]);
    expect(await problemsOf(load("", { "rows.csv": csv(tickets(1)) }))).toContainEqual(
      expect.stringContaining("of 1 usable row."),
    );
  });
});

describe("maxRows", () => {
  it("takes the lowest keys, in order", () => {
    const keys = fc.uniqueArray(fc.stringMatching(/^[0f]{7}[0-9a-f]{25}$/), { maxLength: 200, size: "max" });
    fc.assert(
      fc.property(keys, fc.integer({ min: 1, max: 250 }), (all, count) => {
        const kept = rowsWithLowestKeys(
          all.map((key) => ({ key })),
          count,
        );
        expect(kept.map((row) => row.key)).toEqual(all.toSorted().slice(0, count));
      }),
    );
  });

  it("limits the rows that are used from a big file, and says so", async () => {
    const loaded = await load("", { "rows.csv": csv(tickets(5000)) });
    expect(sizes(loaded)).toEqual([300, 300, 1000]);
    expect(loaded.notes).toEqual([
      expect.stringMatching(/^Using 300 of 1,\d+ train rows, .* 1,000 of [\d,]+ test rows/),
    ]);
  });

  it("keeps the choices of the rows that it leaves out", async () => {
    const loaded = await load("metric: choice\nmaxRows: { train: 1, validation: 1 }");
    expect(loaded.task.metric.choices).toEqual(["billing", "bug", "sales"]);
  });
});

describe("explicit splits", () => {
  const files = {
    "a.csv": csv(tickets(20)),
    "b.csv": csv(tickets(5, 20)),
    "c.csv": csv([...tickets(3, 30), ["New", "legal"]]),
  };
  const data = "data: { train: a.csv, validation: b.csv, test: c.csv }";

  it("are kept, and the metric learns no label from the test rows", async () => {
    const loaded = await load(`${data}\nmetric: choice`, files);
    expect(sizes(loaded)).toEqual([20, 5, 4]);
    expect(loaded.task.metric.choices).toEqual(["billing", "bug", "sales"]);
  });

  it("take validation rows from train when there is no file for them", async () => {
    const loaded = await load("data: { train: a.csv, test: c.csv }", files);
    expect(allRows(loaded)).toHaveLength(24);
    expect(new Set(loaded.rows.validation.map((row) => row.source.split(":")[0]))).toEqual(new Set(["a.csv"]));
    expect(loaded.rows.test).toHaveLength(4);
  });

  it("reject shares that would be ignored", async () => {
    expect(await problemsOf(load(`${data}\nsplit: { train: 50 }`, files))).toEqual([
      expect.stringMatching(/^espo.yaml:2: "split.train" has no effect/),
    ]);
  });
});
