/** Answers a request from the store where it can, so that no reply is paid for twice. */

import { DAY_MS } from "../base/time.ts";
import type { Purpose } from "../budget/caps.ts";
import type { StoredReply } from "../budget/replies.ts";
import { ownReplyKey, sharedReplyKey } from "../budget/replies.ts";
import type { Run } from "../run/run.ts";
import type { Key, Records } from "../store/ports.ts";
import { putOnce } from "../store/update.ts";
import type { Task } from "../task/task.ts";
import type { Wrapper } from "./call.ts";

/** How old another run's reply may be. Both sides of a verdict must be of the same age, so the test reuses none. */
export const reuseMsFor = (task: Task, purpose: Purpose): number =>
  purpose === "test" ? 0 : task.reuseRepliesDays * DAY_MS;

/**
 * Only a reply that this run paid for. The search may have reused an earlier run's reply to a request that the test
 * repeats (a mustPass row, or a program's later step). That reply is dropped, and the test asks again.
 */
async function findPaidReply(records: Records, key: Key): Promise<StoredReply | undefined> {
  const own = await records.get<StoredReply>(key);
  if (!own || own.value.paid) return own?.value;
  await records.delete(key, { ifRevision: own.revision });
  return undefined;
}

/** This run's own reply, or else another run's from the same server that is under `reuseMs` old. */
export async function findReply(
  { ports, ref, snapshot }: Run,
  key: string,
  reuseMs: number,
  server?: string,
): Promise<StoredReply | undefined> {
  const ownKey = ownReplyKey(ref.runId, key);
  if (reuseMs === 0) return findPaidReply(ports.records, ownKey);
  const [own, shared] = await ports.records.getMany<StoredReply>([ownKey, sharedReplyKey(key)]);
  if (own) return own;
  if (!shared || ports.now() - shared.at >= reuseMs || shared.at < (snapshot.repliesSince ?? 0)) return undefined;
  if (shared.server !== undefined && shared.server !== server) return undefined;
  return putOnce(ports.records, ownKey, shared);
}

export function useStoredReplies(run: Run, purpose: Purpose): Wrapper {
  const { models, records } = run.ports;
  const reuseMs = reuseMsFor(run.task, purpose);
  return (next) => async (call) => {
    const server = models.serverOf?.(call.request.spec);
    const found = await findReply(run, call.key, reuseMs, server);
    if (found) return found;

    const fresh = await next(call);
    if (reuseMs > 0) {
      const shared = { reply: fresh.reply, at: fresh.at, ...(server && { server }) };
      await records.put(sharedReplyKey(call.key), shared, { expiresAt: fresh.at + reuseMs });
    }
    return fresh;
  };
}
