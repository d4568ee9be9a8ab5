import { randomUUID } from "node:crypto";
import { range } from "es-toolkit";
import pLimit from "p-limit";
import { beforeEach, expect, it } from "vitest";
import type { Files } from "../../src/store/ports.ts";

/** The tests share one store, so each test uses its own folder. */
export function filesContract(open: () => Files) {
  let files: Files;
  let top: string;

  beforeEach(() => {
    files = open();
    top = randomUUID();
  });

  it("returns text exactly as it was written", async () => {
    for (const text of ["", "\ufeffé😀\r\n\0", "x".repeat(2_000_000)]) {
      expect(await files.write(`${top}/a/b.md`, text)).toBe(true);
      expect((await files.read(`${top}/a/b.md`)) === text).toBe(true);
    }
  });

  it("finds nothing at a missing path, at a folder or below a file", async () => {
    await files.write(`${top}/a`, "text");
    for (const path of [`${top}/b`, top, `${top}/a/b`]) expect(await files.read(path)).toBeUndefined();
    expect(await files.list(`${top}/a/`)).toEqual([]);
  });

  it("takes spaces, accents and URL characters in a path", async () => {
    const path = `${top}/café crème/a+b %20 #1 & <c>?.json`;
    await files.write(path, "{}");
    expect(await files.list(`${top}/café c`)).toEqual([path]);
    expect(await files.read(path)).toBe("{}");
    expect(files.locate(path).endsWith(path)).toBe(true);
  });

  it("lists by prefix, not by folder, in byte order", async () => {
    const paths = ["Z", "a-b", "a/.hidden", "a/b/c", "a0", "b", "\uffee", "😀"].map((path) => `${top}/${path}`);
    for (const path of paths.toReversed()) await files.write(path, "");
    expect(await files.list(top)).toEqual(paths);
    expect(await files.list(`${top}/a`)).toEqual(paths.slice(1, 5));
    expect(await files.list(`${top}/a/`)).toEqual(paths.slice(2, 4));
    expect(await files.list("../")).toEqual([]);
  });

  it("lists more than a thousand files", async () => {
    const paths = range(1000, 2005).map((n) => `${top}/${n}`);
    await pLimit(8).map(paths, (path) => files.write(path, ""));
    expect(await files.list(top)).toEqual(paths);
  });

  it("lets one of several racing creators win", async () => {
    const won = await Promise.all(range(8).map((n) => files.write(`${top}/a`, `${n}`, { ifAbsent: true })));
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(await files.read(`${top}/a`)).toBe(`${won.indexOf(true)}`);
  });

  it("never shows a reader part of a file", async () => {
    const texts = ["a", "b", "c", "d"].map((letter) => letter.repeat(1_000_000));
    await files.write(`${top}/a`, texts[0]);
    let writing = true;
    const writes = Promise.all(texts.map((text) => files.write(`${top}/a`, text))).finally(() => {
      writing = false;
    });
    while (writing) expect(texts.includes(await files.read(`${top}/a`))).toBe(true);
    await writes;
  });

  it.each(["../a", "a/../../b", "/a", "a//b", "./a", "..\\a", "", "a\0", ".store/records.db", ".STORE/a", "records/a"])(
    "rejects the path %j",
    async (path) => {
      await expect(files.write(path, "text")).rejects.toThrow(RangeError);
      await expect(files.read(path)).rejects.toThrow(RangeError);
      expect(() => files.locate(path)).toThrow(RangeError);
    },
  );
}
