import { createHash, randomUUID } from "node:crypto";
import { range } from "es-toolkit";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import type { Records } from "../../src/store/ports.ts";
import { putOnce, updateRecord } from "../../src/store/update.ts";

/** Returns text that cannot be compressed to less than three quarters of its length. */
export function noise(length: number, seed = "") {
  const bytes = createHash("shake256", { outputLength: length }).update(seed).digest("base64");
  return bytes.slice(0, length);
}

/** The tests share one store, so each test uses its own partition. */
export function recordsContract(open: () => Records) {
  let records: Records;
  let partition: string;
  const key = (sort = "a") => ({ partition, sort });
  const valueAt = async (sort = "a") => (await records.get(key(sort)))?.value;
  const revisionAt = async (sort = "a") => (await records.get(key(sort)))?.revision;
  const sorts = async (prefix?: string) => (await records.query(partition, prefix)).map(({ sort }) => sort);

  beforeEach(() => {
    records = open();
    partition = randomUUID();
  });
  afterEach(() => vi.restoreAllMocks());

  describe("reading", () => {
    it("finds nothing under an unused key", async () => {
      expect(await records.get(key())).toBeUndefined();
      expect(await records.query(partition)).toEqual([]);
      expect(await records.getMany([])).toEqual([]);
    });

    it("returns any JSON value as it was written", async () => {
      const values = [null, 0, false, "", [], {}, 0.1 + 0.2, 1e300, "é😀\0\ud800'\"", { a: [{ b: null }], "": 1 }];
      for (const [index, value] of values.entries()) await records.put(key(`${index}`), value);
      expect(await records.getMany(values.map((_, index) => key(`${index}`)))).toEqual(values);
      expect(await records.get(key("0"))).toEqual({ sort: "0", value: null, revision: expect.any(String) });
    });

    it("answers many keys in order, with repeats and gaps", async () => {
      for (const n of [0, 99, 100, 249]) await records.put(key(`${n}`), n);
      const asked = [249, ...range(250), 0];
      const expected = asked.map((n) => ([0, 99, 100, 249].includes(n) ? n : undefined));
      expect(await records.getMany(asked.map((n) => key(`${n}`)))).toEqual(expected);
    });

    it("queries one partition in byte order", async () => {
      const ordered = ["10", "9", "Z", "a", "a#1", "é", "\uffee", "😀"];
      for (const sort of ordered.toReversed()) await records.put(key(sort), sort);
      await records.put({ partition: `${partition}x`, sort: "other" }, 1);
      expect(await sorts()).toEqual(ordered);
    });

    it("takes a prefix literally", async () => {
      for (const sort of ["A%1", "a", "a%", "a%1", "a%\u{10ffff}z", "a&", "ab", "a_"]) await records.put(key(sort), 1);
      expect(await sorts("a%")).toEqual(["a%", "a%1", "a%\u{10ffff}z"]);
      expect(await sorts("a_")).toEqual(["a_"]);
    });

    it("returns every record of a partition of several megabytes", async () => {
      for (const n of range(10, 50)) await records.put(key(`${n}`), noise(90_000, `${n}`));
      const found = await records.query(partition);
      expect(found.map(({ sort, value }) => value === noise(90_000, sort))).toEqual(Array(40).fill(true));
    });
  });

  describe("writing", () => {
    it("changes the revision on every write, even of the same value", async () => {
      const seen = [];
      for (const write of [() => records.put(key(), {}), () => records.add(key(), { n: 0 })]) {
        for (const _ of range(2)) seen.push(await write().then(() => revisionAt()));
      }
      await records.delete(key());
      await records.put(key(), {});
      expect(new Set([...seen, await revisionAt()]).size).toBe(5);
    });

    it("writes over the named revision only", async () => {
      expect(await records.put(key(), 1, { ifRevision: "none" })).toBe(false);
      expect(await records.put(key(), 1, { ifRevision: null })).toBe(true);
      expect(await records.put(key(), 2, { ifRevision: null })).toBe(false);
      const ifRevision = await revisionAt();
      expect(await records.put(key(), 3, { ifRevision })).toBe(true);
      expect(await records.put(key(), 4, { ifRevision })).toBe(false);
      expect(await valueAt()).toBe(3);
    });

    it("deletes the named revision only", async () => {
      await records.put(key(), 1);
      const stale = await revisionAt();
      await records.put(key(), 2);
      expect(await records.delete(key(), { ifRevision: stale })).toBe(false);
      const ifRevision = await revisionAt();
      expect(await records.delete(key(), { ifRevision })).toBe(true);
      expect(await records.delete(key(), { ifRevision })).toBe(false);
      expect(await records.delete(key())).toBe(true);
      expect(await valueAt()).toBeUndefined();
    });

    it.each([10, 490_000, 900_000])("lets one of several racing writers win, with values of %i bytes", async (size) => {
      const values = range(5).map((n) => noise(size, `${n}`));
      const won = await Promise.all(values.map((value) => records.put(key(), value, { ifRevision: null })));
      expect(won.filter(Boolean)).toHaveLength(1);
      const reads = [await valueAt(), ...(await records.getMany([key()])), (await records.query(partition))[0].value];
      expect(reads.map((value) => values.indexOf(value))).toEqual(Array(3).fill(won.indexOf(true)));
    });

    it("rejects a key or value that one of the stores could not keep", async () => {
      for (const sort of ["", "é".repeat(513), "a\0b", "\ud800"]) {
        await expect(records.put(key(sort), 1)).rejects.toThrow("sort key must be 1 to 1024 bytes");
      }
      await expect(records.put(key(), undefined)).rejects.toThrow("JSON value");
      await expect(records.add(key(), { usd: Number.NaN })).rejects.toThrow('NaN to the counter "usd"');
      expect(await sorts()).toEqual([]);
    });
  });

  describe("expiry", () => {
    let expiresAt: number;
    const setClock = (time: number) => vi.spyOn(Date, "now").mockReturnValue(time);
    beforeEach(() => {
      expiresAt = Date.now() + 60_000;
    });

    it("hides a record from the exact millisecond of its expiry", async () => {
      await records.put(key(), 1, { expiresAt });
      setClock(expiresAt - 1);
      expect(await valueAt()).toBe(1);
      expect(await records.put(key(), 2, { ifRevision: null })).toBe(false);
      setClock(expiresAt);
      expect([await valueAt(), await records.getMany([key()]), await sorts()]).toEqual([undefined, [undefined], []]);
    });

    it("treats an expired record as absent in conditions", async () => {
      await records.put(key(), 1, { expiresAt });
      const ifRevision = await revisionAt();
      setClock(expiresAt);
      expect(await records.put(key(), 2, { ifRevision })).toBe(false);
      expect(await records.delete(key(), { ifRevision })).toBe(false);
      expect(await records.put(key(), 3, { ifRevision: null })).toBe(true);
      expect(await valueAt()).toBe(3);
    });

    it("keeps the expiry of counters, and then starts them from zero", async () => {
      await records.put(key(), { calls: 5 }, { expiresAt });
      expect(await records.add(key(), { calls: 1 })).toEqual({ calls: 6 });
      setClock(expiresAt);
      expect(await records.add(key(), { calls: 1 })).toEqual({ calls: 1 });
    });
  });

  describe("counters", () => {
    it("returns all counters, whatever their names", async () => {
      await records.add(key(), { pk: 1, "a.b c": 0.25, constructor: 2 });
      const all = { pk: -1, "a.b c": 0.25, constructor: 2, format: 1e-7 };
      expect({ ...(await records.add(key(), { pk: -2, format: 1e-7 })) }).toEqual(all);
      expect(await records.add(key(), {})).toEqual(all);
      expect(await valueAt()).toEqual(all);
    });

    it("loses no concurrent addition", async () => {
      const totals = await Promise.all(range(30).map(() => records.add(key(), { calls: 1 })));
      expect(totals.map(({ calls }) => calls).sort((a, b) => a - b)).toEqual(range(1, 31));
    });

    it("is reset by a put", async () => {
      await records.add(key(), { calls: 7, usd: 1 });
      await records.put(key(), { calls: 1 });
      expect(await records.add(key(), { calls: 1 })).toEqual({ calls: 2 });
    });
  });

  describe("updates", () => {
    it("applies the updates of 50 concurrent writers", async () => {
      await Promise.all(range(50).map((n) => updateRecord(records, key(), async (seen = []) => [...seen, n])));
      expect((await valueAt()).sort((a, b) => a - b)).toEqual(range(50));
    });

    it("writes nothing when the change returns undefined", async () => {
      expect(await updateRecord(records, key(), () => undefined)).toBeUndefined();
      await records.put(key(), "kept");
      const before = await records.get(key());
      expect(await updateRecord(records, key(), () => undefined)).toBe("kept");
      expect(await records.get(key())).toEqual(before);
    });

    it("gives every caller of putOnce the value that won", async () => {
      const answers = await Promise.all(range(10).map((n) => putOnce(records, key(), n)));
      expect(answers).toEqual(Array(10).fill(await valueAt()));
      expect(range(10)).toContain(answers[0]);
    });
  });
}
