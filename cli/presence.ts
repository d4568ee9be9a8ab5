/** How other processes see and stop a laptop run. No process id is used: the system may have given it to another. */
import { setTimeout as delay } from "node:timers/promises";
import { storedProgress } from "../src/aws/progress.ts";
import type { Ports } from "../src/run/ports.ts";
import { runKey, runPartition } from "../src/store/keys.ts";
import { acquireLaptopLock, isLaptopLockHeld } from "../src/store/lock.ts";
import type { Records } from "../src/store/ports.ts";

const POLL_MS = 500;

const stopKey = (runId: string) => runKey(runId, "stop-request");

/** The task's lock cannot tell: a later run of the same task may hold it. */
export const isPresent = (home: string, runId: string): boolean => isLaptopLockHeld(home, runPartition(runId));

export async function requestStop(records: Records, runId: string): Promise<void> {
  await records.put(stopKey(runId), true);
}

type Channels = Pick<Ports, "signal" | "report">;

export interface Presence {
  /** The caller's own, but `signal` also aborts for `espo stop`, and `report` also keeps progress for `espo show`. */
  ports: Channels;
  leave(): Promise<void>;
}

export async function announcePresence(
  home: string,
  records: Records,
  runId: string,
  own: Channels,
): Promise<Presence> {
  // A request that is already there was meant for an earlier attempt.
  await records.delete(stopKey(runId));
  const unlock = await acquireLaptopLock(home, runPartition(runId));
  const [stop, left] = [new AbortController(), new AbortController()];
  let tally = storedProgress(records, runId);

  async function watch(): Promise<void> {
    while (!left.signal.aborted) {
      await delay(POLL_MS, undefined, { signal: left.signal }).catch(() => {});
      const counted = tally;
      tally = storedProgress(records, runId);
      await counted.flush();
      // A store that fails is for the run's own steps to report.
      if (await records.get(stopKey(runId)).catch(() => undefined)) stop.abort();
    }
  }
  const watching = watch();

  const report: Channels["report"] = (event) => {
    // Rows of the last phase must not count towards this one.
    if (event.type === "phase") tally = storedProgress(records, runId);
    tally.report(event);
    own.report(event);
  };
  return {
    ports: { signal: AbortSignal.any([own.signal, stop.signal]), report },
    async leave() {
      left.abort();
      await watching.finally(unlock);
    },
  };
}
