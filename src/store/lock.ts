/** A lock is an exclusive SQLite transaction on an empty file, so the OS frees it even if its process is killed. */
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "libsql";
import { hashOf } from "../base/hash.ts";
import { createPrivateFile, hasErrorCode, internalPath, prepareHome } from "./home.ts";

const POLL_MS = 100;

/** Keeps the connections referenced. Garbage collection would otherwise close them and free their locks. */
const heldLocks = new Set<Database.Database>();

export interface LockOptions {
  /** Aborts the wait. The promise then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Called once, when somebody else holds the lock. */
  onWait?: () => void;
}

/** Waits for the lock, and returns the function that frees it. */
export async function acquireLaptopLock(home: string, name: string, options: LockOptions = {}): Promise<() => void> {
  const path = lockPath(home, name);
  prepareHome(home);
  createPrivateFile(path);
  for (let tries = 0; ; tries++) {
    options.signal?.throwIfAborted();
    const db = openUnlessBusy(path, "PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    if (db) {
      heldLocks.add(db);
      return () => release(db);
    }
    // Report on the second failure, because the first may come from a short read by `isLaptopLockHeld`.
    if (tries === 1) options.onWait?.();
    await sleep(tries === 0 ? 10 : POLL_MS * (0.5 + Math.random()));
  }
}

export function isLaptopLockHeld(home: string, name: string): boolean {
  const path = lockPath(home, name);
  if (!existsSync(path)) return false;
  // This only reads, so two processes that check at the same time do not mistake each other for the holder.
  const db = openUnlessBusy(path, "SELECT count(*) FROM sqlite_master");
  db?.close();
  return db === undefined;
}

function release(db: Database.Database): void {
  if (!heldLocks.delete(db)) return;
  db.exec("ROLLBACK");
  db.close();
}

function lockPath(home: string, name: string): string {
  return internalPath(home, "locks", hashOf(name));
}

function openUnlessBusy(path: string, sql: string): Database.Database | undefined {
  const db = new Database(path);
  try {
    db.exec(`PRAGMA busy_timeout = 0; ${sql}`);
    return db;
  } catch (error) {
    db.close();
    if (hasErrorCode(error, "SQLITE_BUSY")) return undefined;
    throw error;
  }
}
