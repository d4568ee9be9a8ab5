/** Where a call is paid for: its worst case is reserved, the request is sent, and the real cost is booked. */

import type { StoredReply } from "../budget/replies.ts";
import { ownReplyKey } from "../budget/replies.ts";
import type { Usage } from "../budget/usage.ts";
import type { WorkerBudget } from "../budget/worker-budget.ts";
import { costOf, promptTokens, worstCaseCost } from "../models/cost.ts";
import { ModelError, TransientModelError } from "../models/model.ts";
import type { Run } from "../run/run.ts";
import { putOnce } from "../store/update.ts";
import type { Send } from "./call.ts";
import { callOptions } from "./retry.ts";

function mayHaveBeenBilled(error: unknown): boolean {
  return error instanceof TransientModelError || error instanceof ModelError ? error.maybeBilled : true;
}

export function payAndSend({ ports, ref }: Run, budget: WorkerBudget): Send {
  return async ({ request, key, role }) => {
    const worstUsd = worstCaseCost(request);
    const reservation = await budget.reserve(worstUsd);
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
      usage = { [role]: { usd, calls: 1 }, inputTokens: promptTokens(reply.tokens), outputTokens: reply.tokens.output };
      ports.report({ type: "spent", usd });

      // When a handler runs twice at once, both use the reply that was stored first.
      const fresh: StoredReply = { reply, at: ports.now(), paid: { lease: reservation.lease, usage } };
      const kept = await putOnce(ports.records, ownReplyKey(ref.runId, key), fresh);
      stored = kept.paid?.lease === reservation.lease;
      return kept;
    } finally {
      reservation.release(usage, stored);
    }
  };
}
