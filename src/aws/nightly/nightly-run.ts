/** A night's two ends: which folders it sends through intake, and whether it reached them all. */
import { sortBy } from "es-toolkit";
import { z } from "zod";
import { RunError } from "../../base/errors.ts";
import { hashOf } from "../../base/hash.ts";
import { DAY_MS, MINUTE_MS } from "../../base/time.ts";
import type { Work } from "../../run/state-handler.ts";
import { runPath } from "../../store/keys.ts";
import type { Key, Records } from "../../store/ports.ts";
import { updateRecord } from "../../store/update.ts";
import { printable } from "../../task/problems.ts";
import type { NightlyPorts } from "./ports.ts";
import { listScheduled, NIGHTLY_PARTITION } from "./scheduled-tasks.ts";

const CLOCK_SKEW_MS = 5 * MINUTE_MS;
const REMEMBER_MS = 90 * DAY_MS;
const FOLDERS_NAMED = 10;

const LATEST: Key = { partition: NIGHTLY_PARTITION, sort: "latest" };
const servedKey = (prefix: string): Key => ({ partition: NIGHTLY_PARTITION, sort: `served#${hashOf(prefix)}` });
const planPath = (tick: number) => runPath("nightly", `maps/${tick}.json`);

const request = z.object({ tick: z.iso.datetime({ offset: true }).transform(Date.parse).optional() });

export async function isSuperseded(records: Records, tick: number): Promise<boolean> {
  return ((await records.get<number>(LATEST))?.value ?? 0) > tick;
}

export async function markServed({ records, now }: NightlyPorts, prefix: string, tick: number): Promise<void> {
  if (((await records.get<number>(servedKey(prefix)))?.value ?? 0) >= tick) return;
  await records.put(servedKey(prefix), tick, { expiresAt: now() + REMEMBER_MS });
}

async function withServed(records: Records, prefixes: string[]): Promise<{ prefix: string; served: number }[]> {
  const ticks = await records.getMany<number>(prefixes.map(servedKey));
  return prefixes.map((prefix, place) => ({ prefix, served: ticks[place] ?? 0 }));
}

async function readPlan({ files }: NightlyPorts, tick: number): Promise<{ prefix: string }[]> {
  return JSON.parse((await files.read(planPath(tick))) ?? "[]");
}

/** A repeated tick gets the first one's list, and so only follows the same executions. */
export async function planNightlyRun(ports: NightlyPorts, input: unknown): Promise<{ tick: number; work: Work }> {
  const { records, files, workers } = ports;
  const asked = request.safeParse(input).data;
  const tick = asked?.tick ?? ports.now();
  // A tick in the future would supersede every real one until then.
  if (!asked || tick > ports.now() + CLOCK_SKEW_MS) {
    throw new RunError('The input must be {}, or { "tick": "2027-01-31T03:00:00Z" } with a time that has come.');
  }
  const file = planPath(tick);
  const folders = (await listScheduled(records)).map(({ prefix }) => prefix);
  const latest = await updateRecord<number>(records, LATEST, (known = 0) => (known < tick ? tick : undefined));
  if (folders.length === 0 || latest !== tick) return { tick, work: { count: 0, workers, file } };

  // Those that have waited longest go first, so a night that is too short starves none.
  const inTurn = sortBy(await withServed(records, folders), ["served", "prefix"]).map(({ prefix }) => ({ prefix }));
  await files.write(file, JSON.stringify(inTurn), { ifAbsent: true });
  return { tick, work: { count: (await readPlan(ports, tick)).length, workers, file } };
}

/** A folder that the night could not reach has not stopped the others, but the night is no success. */
export async function closeNightlyRun(ports: NightlyPorts, tick: number): Promise<{ tasks: number }> {
  const planned = (await readPlan(ports, tick)).map(({ prefix }) => prefix);
  const missed = (await withServed(ports.records, planned)).filter(({ served }) => served < tick);
  if (missed.length > 0 && !(await isSuperseded(ports.records, tick))) {
    const named = missed.slice(0, FOLDERS_NAMED).map(({ prefix }) => printable(prefix));
    throw new RunError(
      `${missed.length} of ${planned.length} tasks did not get through intake, among them ${named.join(", ")}. They go first at the next tick.`,
    );
  }
  return { tasks: planned.length - missed.length };
}
