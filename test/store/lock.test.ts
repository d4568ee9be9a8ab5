import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { acquireLaptopLock, isLaptopLockHeld } from "../../src/store/lock.ts";
import { newHome, otherProcess } from "./homes.ts";

it("is held from acquiring to releasing, under its own name only", async () => {
  const home = newHome();
  expect(isLaptopLockHeld(home, "../a/b")).toBe(false);
  expect(existsSync(home)).toBe(false);
  const release = await acquireLaptopLock(home, "../a/b", { onWait: () => expect.unreachable() });
  expect([isLaptopLockHeld(home, "../a/b"), isLaptopLockHeld(home, "../a/B")]).toEqual([true, false]);
  release();
  expect(isLaptopLockHeld(home, "../a/b")).toBe(false);
});

it("is not freed by an earlier holder's second release", async () => {
  const home = newHome();
  const first = await acquireLaptopLock(home, "task");
  const waiting = acquireLaptopLock(home, "task", { onWait: first });
  const second = await waiting;
  first();
  expect(isLaptopLockHeld(home, "task")).toBe(true);
  second();
});

it("waits for another process, and is freed when that process is killed", async () => {
  const home = newHome();
  const holder = await otherProcess("lock", home);
  holder.start();
  expect(await holder.nextLine()).toBe("locked");
  expect(isLaptopLockHeld(home, "task")).toBe(true);
  let waits = 0;
  const acquiring = acquireLaptopLock(home, "task", { onWait: () => waits++ });
  await expect.poll(() => waits, { timeout: 60_000 }).toBe(1);
  expect(await Promise.race([acquiring, sleep(400, "still waiting")])).toBe("still waiting");
  await holder.kill();
  (await acquiring)();
  expect(waits).toBe(1);
});

it("stops waiting with the signal's reason, and the holder still keeps other processes out", async () => {
  const home = newHome();
  const [release, other] = await Promise.all([acquireLaptopLock(home, "task"), otherProcess("lock", home)]);
  const controller = new AbortController();
  const onWait = () => controller.abort("interrupted");
  await expect(acquireLaptopLock(home, "task", { signal: controller.signal, onWait })).rejects.toBe("interrupted");
  expect(isLaptopLockHeld(home, "task")).toBe(true);
  other.start();
  const locked = other.nextLine();
  expect(await Promise.race([locked, sleep(400, "still waiting")])).toBe("still waiting");
  release();
  expect(await locked).toBe("locked");
});
