import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { RunError } from "../src/base/errors.ts";
import { MINUTE_MS } from "../src/base/time.ts";
import { endEarly } from "../src/lifecycle/ending.ts";
import { connectModels } from "../src/models/connect.ts";
import type { Env } from "../src/models/model.ts";
import type { ProgressEvent } from "../src/run/ports.ts";
import { findRun, type RunRecord } from "../src/run/status.ts";
import { internalPath } from "../src/store/home.ts";
import { openLaptopStores } from "../src/store/laptop.ts";
import type { Stores } from "../src/store/ports.ts";
import { type Backend, STOPPED } from "./backend.ts";
import { isRunLive, requestStop } from "./live-run.ts";
import { stopBatch } from "./stop-batch.ts";
import { oneLine } from "./terminal.ts";

const POLL_MS = 100;
const STOP_TIMEOUT_MS = MINUTE_MS;

/** Read-only empty stores for a home folder that has no database yet, so that listing runs creates no files. */
function emptyStores(home: string): Stores & { close(): void } {
  const notFound = async () => undefined;
  const emptyList = async () => [];
  const rejectWrite = () => Promise.reject(new RunError(`${home} holds no runs yet.`));
  const getMany = async (keys: readonly unknown[]) => keys.map(() => undefined);
  return {
    records: { get: notFound, getMany, query: emptyList, put: rejectWrite, delete: rejectWrite, add: rejectWrite },
    files: { read: notFound, list: emptyList, write: rejectWrite, locate: (path) => join(home, path) },
    close() {},
  };
}

function report(event: ProgressEvent): void {
  if (event.type === "notice") process.stderr.write(`${oneLine(event.text)}\n`);
}

export function laptopBackend(home: string, env: Env = process.env): Backend {
  const stores = existsSync(internalPath(home, "records.db")) ? openLaptopStores(home) : emptyStores(home);
  const cancelBatch = ({ runId, attempt = "none" }: Pick<RunRecord, "runId" | "attempt">) =>
    stopBatch({ runId, attempt }, { ...stores, models: connectModels({ env }), now: Date.now, report });
  return {
    stores,
    home,
    label: oneLine(home),
    flags: "",
    isLive: async ({ runId }) => isRunLive(home, runId),
    async stop({ runId }) {
      const deadline = Date.now() + STOP_TIMEOUT_MS;
      if (isRunLive(home, runId)) await requestStop(stores.records, runId);
      while (isRunLive(home, runId)) {
        if (Date.now() > deadline) {
          throw new RunError(
            `Run ${runId} was asked to stop, but its process has not answered in a minute. ` +
              "If it is suspended, it stops when it wakes. Ending it yourself loses no stored reply.",
          );
        }
        await delay(POLL_MS);
      }
      // Record the stop here too, because a killed process cannot record its own end.
      const attempt = (await findRun(stores.records, runId))?.attempt ?? "none";
      await endEarly(stores, { runId, attempt }, STOPPED, Date.now());
      await cancelBatch({ runId, attempt });
    },
    stopBatch: cancelBatch,
    close: () => stores.close(),
  };
}
