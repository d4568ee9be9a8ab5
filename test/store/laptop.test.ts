import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { range } from "es-toolkit";
import Database from "libsql";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openLaptopStores } from "../../src/store/laptop.ts";
import { acquireLaptopLock } from "../../src/store/lock.ts";
import { filesContract } from "./files-contract.ts";
import { newHome, otherProcess } from "./homes.ts";
import { recordsContract } from "./records-contract.ts";

const key = (sort = "a") => ({ partition: "p", sort });
const databaseIn = (home: string) => join(home, ".store", "records.db");

function open(home = newHome()) {
  const stores = openLaptopStores(home);
  onTestFinished(stores.close);
  return { ...stores, home };
}

function sql(home: string, statement: string) {
  const db = new Database(databaseIn(home));
  onTestFinished(() => void db.close());
  return db.prepare(statement);
}

describe("records in SQLite", () => recordsContract(() => open().records));
describe("files in a folder", () => filesContract(() => open().files));

describe("the home folder", () => {
  it("is private and hidden from Git", async () => {
    const { home, records, files } = open();
    await records.put(key(), 1);
    await files.write("results/a/prompt.md", "text");
    (await acquireLaptopLock(home, "task"))();
    const paths = ["", ...readdirSync(home, { recursive: true })];
    expect(paths.filter((path) => statSync(join(home, path)).mode & 0o077)).toEqual([]);
    expect(readFileSync(join(home, ".gitignore"), "utf8")).toBe("*\n");
    expect(await files.list("")).toEqual(["results/a/prompt.md"]);
  });

  it("hides only espo's own part of a folder that already exists", () => {
    const home = newHome();
    mkdirSync(home);
    open(home);
    expect(existsSync(join(home, ".gitignore"))).toBe(false);
    expect(readFileSync(join(home, ".store", ".gitignore"), "utf8")).toBe("*\n");
  });

  it("names ESPO_HOME when it cannot be created", () => {
    const home = newHome();
    writeFileSync(home, "a file");
    expect(() => open(home)).toThrow(/cannot keep its state here.*Set ESPO_HOME/);
  });

  it("removes expired records and abandoned temporary files when it is opened", async () => {
    const { home, records } = open();
    await records.put(key("expired"), 1, { expiresAt: Date.now() - 1 });
    await records.put(key("fresh"), 1, { expiresAt: Date.now() + 3_600_000 });
    await records.put(key("lasting"), 1);
    const tempFolder = join(home, ".store", "tmp");
    for (const name of ["old", "new"]) writeFileSync(join(tempFolder, name), "");
    utimesSync(join(tempFolder, "old"), 0, 0);
    open(home);
    expect(sql(home, "SELECT sk FROM records ORDER BY sk").all()).toEqual([{ sk: "fresh" }, { sk: "lasting" }]);
    expect(readdirSync(tempFolder)).toEqual(["new"]);
  });
});

describe("the database", () => {
  it("commits what is written after a write has timed out on another process's lock", async () => {
    const { exec } = Database.prototype;
    const shortTimeout = vi.spyOn(Database.prototype, "exec").mockImplementation(function (text) {
      return exec.call(this, text.replace(/busy_timeout = \d+/, "busy_timeout = 1"));
    });
    const { home, records } = open();
    shortTimeout.mockRestore();
    const other = new Database(databaseIn(home));
    onTestFinished(() => void other.close());

    other.exec("BEGIN IMMEDIATE");
    await expect(records.put(key("timed-out"), 1, { ifRevision: null })).rejects.toThrow(/locked/);
    other.exec("COMMIT");
    await records.put(key("paid"), 1);
    expect(other.prepare("SELECT sk FROM records").all()).toEqual([{ sk: "paid" }]);
  });

  it("asks for an upgrade when it or a record is from a newer version", async () => {
    const { home, records } = open();
    await records.put(key(), {});
    sql(home, "UPDATE records SET format = 2").run();
    const reads = [records.get(key()), records.getMany([key()]), records.query("p"), records.add(key(), { n: 1 })];
    await Promise.all(reads.map((read) => expect(read).rejects.toThrow(/record p a .* newer espo.*Upgrade/)));
    sql(home, "PRAGMA user_version = 2").run();
    expect(() => open(home)).toThrow(/records.db was written by a newer espo.*Upgrade/);
  });

  it("is reported and left alone when it is damaged", () => {
    const home = newHome();
    mkdirSync(join(home, ".store"), { recursive: true });
    writeFileSync(databaseIn(home), "not a database".repeat(100));
    expect(() => open(home)).toThrow(/records.db is damaged/);
    expect(readFileSync(databaseIn(home), "utf8")).toBe("not a database".repeat(100));
  });

  it("rejects reads and writes once it is closed", async () => {
    const { records, close } = open();
    close();
    await expect(records.put(key(), 1)).rejects.toThrow("is closed");
    await expect(records.get(key())).rejects.toThrow("is closed");
  });

  it("loses no write among processes that create it at the same moment", async () => {
    const home = newHome();
    const processes = await Promise.all(range(4).map(() => otherProcess("count", home)));
    for (const { start } of processes) start();
    expect(await Promise.all(processes.map(({ exitCode }) => exitCode))).toEqual([0, 0, 0, 0]);
    expect(await open(home).records.getMany([key("added"), key("updated")])).toEqual([{ n: 800 }, 800]);
  });

  it("keeps every finished write of a killed process", async () => {
    const home = newHome();
    const writer = await otherProcess("write", home);
    writer.start();
    for (const n of range(50)) expect(await writer.nextLine()).toBe(`${n}`);
    await writer.kill();
    const { records, files } = open(home);
    expect(await records.getMany(range(50).map((n) => key(`${n}`)))).toEqual(range(50));
    expect(await records.put(key(), 1)).toBe(true);
    expect(await files.list("")).toEqual(["latest.json"]);
    expect(JSON.parse(await files.read("latest.json")).n).toBeGreaterThanOrEqual(49);
  });
});
