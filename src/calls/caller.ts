import { BudgetExhausted } from "../base/errors.ts";
import type { Purpose } from "../budget/caps.ts";
import { ownReplyKey, type StoredReply, sharedReplyKey } from "../budget/replies.ts";
import type { Role, Usage } from "../budget/usage.ts";
import { Purse } from "../budget/worker-budget.ts";
import { allowanceFor } from "../gpu/allowance.ts";
import { costOf, worstCaseCost } from "../models/cost.ts";
import { ModelError, type ModelRequest, type Reply, TransientModelError } from "../models/model.ts";
import { requestKey } from "../models/request-key.ts";
import type { Run } from "../run/run.ts";
import { runKey } from "../store/keys.ts";
import type { Key, Records } from "../store/ports.ts";
import { putOnce } from "../store/update.ts";
import { stepsOf } from "../task/program.ts";
import { warmingCache } from "./cache-warming.ts";
import { callOptions, isDear, type LostTries, withRetries } from "./retry.ts";
import { throttleOf } from "./throttle.ts";

const DAY_MS = 86_400_000;

/** The only way to a model: a stored reply if there is one, or else a call that is reserved, retried and stored. */
export type Ask = (request: ModelRequest, role: Role) => Promise<Reply>;

export interface CallerOptions {
  purpose: Purpose;
  slots?: number;
  expectedCalls?: number;
}

/** Rows that an earlier step answered alike make the same request at the same time, and one call serves them all. */
function sharingCalls(ask: Ask): Ask {
  const inFlight = new Map<string, Promise<Reply>>();
  return (request, role) => {
    const key = requestKey(request);
    const reply = inFlight.get(key) ?? ask(request, role).finally(() => inFlight.delete(key));
    inFlight.set(key, reply);
    return reply;
  };
}

export async function withCaller<T>(run: Run, options: CallerOptions, work: (ask: Ask) => Promise<T>): Promise<T> {
  const { purpose, slots = 1, expectedCalls = 1 } = options;
  const { cap, until } = await allowanceFor(run, purpose);
  const purse = new Purse(run.ports, run.ref, { cap, slots, expectedCalls });
  // Both sides of a verdict must be of the same age, so the test shares nothing with other runs.
  const reuseMs = purpose === "test" ? 0 : run.task.reuseRepliesDays * DAY_MS;
  const warmed = warmingCache(run, expectedCalls / stepsOf(run.task).length);

  const ask: Ask = async (request, role) => {
    const key = requestKey(request);
    const server = run.ports.models.serverOf?.(request.spec);
    const found = await findReply(run, key, reuseMs, server);
    if (found) return found;
    const call = (sent: ModelRequest) => {
      if (run.ports.now() > until) throw new BudgetExhausted("The GPU's time leaves no room for another call.");
      return pay(run, purse, sent, role);
    };
    const dear = isDear(worstCaseCost(request), run.task);
    const retries = {
      dear,
      handover: handoverOf(run, key),
      throttle: throttleOf(run.ports.models, run.ref, request.spec),
    };
    const { reply, at } = await warmed(request, (sent) => withRetries(run.ports, sent.spec, () => call(sent), retries));
    if (reuseMs > 0)
      await run.ports.records.put(
        sharedReplyKey(key),
        { reply, at, ...(server && { server }) },
        { expiresAt: at + reuseMs },
      );
    return reply;
  };
  try {
    return await work(sharingCalls(ask));
  } finally {
    await purse.settle();
  }
}

/** By attempt, so that a resumed run has all its tries again. */
function handoverOf({ ports: { records, now }, ref }: Run, request: string) {
  const key = runKey(ref.runId, "lost-tries", ref.attempt, request);
  return {
    read: async () => (await records.get<LostTries>(key))?.value,
    write: (lost: LostTries) => records.put(key, lost, { expiresAt: now() + DAY_MS }),
  };
}

/** The test can repeat a request whose reply the search took from an earlier run: a mustPass row, or a program's later step. */
async function findPaidReply(records: Records, key: Key): Promise<Reply | undefined> {
  const own = await records.get<StoredReply>(key);
  if (!own || own.value.paid) return own?.value.reply;
  await records.delete(key, { ifRevision: own.revision });
  return undefined;
}

export async function findReply(
  { ports, ref, snapshot }: Run,
  key: string,
  reuseMs: number,
  server?: string,
): Promise<Reply | undefined> {
  const ownKey = ownReplyKey(ref.runId, key);
  if (reuseMs === 0) return findPaidReply(ports.records, ownKey);
  const [own, shared] = await ports.records.getMany<StoredReply>([ownKey, sharedReplyKey(key)]);
  if (own) return own.reply;
  if (!shared || ports.now() - shared.at >= reuseMs || shared.at < (snapshot.repliesSince ?? 0)) return undefined;
  if (shared.server !== undefined && shared.server !== server) return undefined;
  return (await putOnce(ports.records, ownKey, shared)).reply;
}

async function pay({ ports, ref }: Run, purse: Purse, request: ModelRequest, role: Role): Promise<StoredReply> {
  const worstUsd = worstCaseCost(request);
  const hold = await purse.hold(worstUsd);
  let usage: Partial<Usage> = {};
  let stored = false;
  try {
    const options = callOptions(ports, request.spec);
    ports.signal.throwIfAborted();
    const reply = await ports.models.send(request, options).catch((error: unknown) => {
      if (mayHaveBeenBilled(error)) usage = { unconfirmed: { usd: worstUsd, calls: 1 } };
      throw error;
    });
    const usd = costOf(request.spec, reply.tokens);
    const { input, cacheRead, cacheWrite, output } = reply.tokens;
    usage = { [role]: { usd, calls: 1 }, inputTokens: input + cacheRead + cacheWrite, outputTokens: output };
    ports.report({ type: "spent", usd });

    // When a step runs twice at once, the first reply to be stored is the one that both use.
    const mine: StoredReply = { reply, at: ports.now(), paid: { lease: hold.lease, usage } };
    const kept = await putOnce(ports.records, ownReplyKey(ref.runId, requestKey(request)), mine);
    stored = kept.paid?.lease === hold.lease;
    return kept;
  } finally {
    hold.release(usage, stored);
  }
}

function mayHaveBeenBilled(error: unknown): boolean {
  return error instanceof TransientModelError || error instanceof ModelError ? error.maybeBilled : true;
}
