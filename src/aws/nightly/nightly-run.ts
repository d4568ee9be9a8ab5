/**
 * The first and last handlers of the nightly execution: one lists the folders to send through intake, and the other
 * checks that none was missed. `tick` is the time of the trigger, and identifies the nightly execution.
 */
import { sortBy } from "es-toolkit";
import { z } from "zod";
import { RunError } from "../../base/errors.ts";
import { hashOf } from "../../base/hash.ts";
import { DAY_MS, MINUTE_MS } from "../../base/time.ts";
import type { MapWork } from "../../run/state-handler.ts";
import { runPath } from "../../store/keys.ts";
import type { Key, Records } from "../../store/ports.ts";
import { updateRecord } from "../../store/update.ts";
import { maskControlCharacters } from "../../task/problems.ts";
import type { NightlyPorts } from "./ports.ts";
import { listScheduled, NIGHTLY_PARTITION } from "./scheduled-tasks.ts";

const CLOCK_SKEW_MS = 5 * MINUTE_MS;
const RETENTION_MS = 90 * DAY_MS;
const MAX_FOLDERS_IN_ERROR = 10;

const LATEST_TICK_KEY: Key = { partition: NIGHTLY_PARTITION, sort: "latest" };
/** The record of the last `tick` at which the folder got through intake. */
const lastTickKey = (prefix: string): Key => ({ partition: NIGHTLY_PARTITION, sort: `served#${hashOf(prefix)}` });
const planPath = (tick: number) => runPath("nightly", `maps/${tick}.json`);

const requestSchema = z.object({ tick: z.iso.datetime({ offset: true }).transform(Date.parse).optional() });

/** Whether a nightly execution with a later trigger time has started. */
export async function isSuperseded(records: Records, tick: number): Promise<boolean> {
  return ((await records.get<number>(LATEST_TICK_KEY))?.value ?? 0) > tick;
}

export async function markProcessed({ records, now }: NightlyPorts, prefix: string, tick: number): Promise<void> {
  if (((await records.get<number>(lastTickKey(prefix)))?.value ?? 0) >= tick) return;
  await records.put(lastTickKey(prefix), tick, { expiresAt: now() + RETENTION_MS });
}

async function withLastTick(records: Records, prefixes: string[]): Promise<{ prefix: string; lastTick: number }[]> {
  const ticks = await records.getMany<number>(prefixes.map(lastTickKey));
  return prefixes.map((prefix, index) => ({ prefix, lastTick: ticks[index] ?? 0 }));
}

async function readPlan({ files }: NightlyPorts, tick: number): Promise<{ prefix: string }[]> {
  return JSON.parse((await files.read(planPath(tick))) ?? "[]");
}

/** Lists the folders to process. A repeated trigger reuses the first one's list, and so starts nothing twice. */
export async function planNightlyRun(ports: NightlyPorts, input: unknown): Promise<{ tick: number; work: MapWork }> {
  const { records, files, workers } = ports;
  const request = requestSchema.safeParse(input).data;
  const tick = request?.tick ?? ports.now();
  // A trigger time in the future would supersede every real trigger until that time.
  if (!request || tick > ports.now() + CLOCK_SKEW_MS) {
    throw new RunError(
      'The input must be {}, or { "tick": "2027-01-31T03:00:00Z" } with a time that is not in the future.',
    );
  }
  const file = planPath(tick);
  const folders = (await listScheduled(records)).map(({ prefix }) => prefix);
  const latest = await updateRecord<number>(records, LATEST_TICK_KEY, (stored = 0) =>
    stored < tick ? tick : undefined,
  );
  if (folders.length === 0 || latest !== tick) return { tick, work: { count: 0, workers, file } };

  // Folders that have waited longest go first, so none is starved when a nightly execution cannot finish them all.
  const ordered = sortBy(await withLastTick(records, folders), ["lastTick", "prefix"]).map(({ prefix }) => ({
    prefix,
  }));
  await files.write(file, JSON.stringify(ordered), { ifAbsent: true });
  return { tick, work: { count: (await readPlan(ports, tick)).length, workers, file } };
}

/** Fails the nightly execution if any folder did not get through intake, unless a later execution has started. */
export async function closeNightlyRun(ports: NightlyPorts, tick: number): Promise<{ tasks: number }> {
  const planned = (await readPlan(ports, tick)).map(({ prefix }) => prefix);
  const missed = (await withLastTick(ports.records, planned)).filter(({ lastTick }) => lastTick < tick);
  if (missed.length > 0 && !(await isSuperseded(ports.records, tick))) {
    const examples = missed.slice(0, MAX_FOLDERS_IN_ERROR).map(({ prefix }) => maskControlCharacters(prefix));
    throw new RunError(
      `${missed.length} of ${planned.length} tasks did not get through intake, among them ${examples.join(", ")}. They go first in the next nightly execution.`,
    );
  }
  return { tasks: planned.length - missed.length };
}
