/** The `manual/` provider: a call waits until the user hands in its reply with `espo manual reply`. */
import { setTimeout as delay } from "node:timers/promises";
import { estimateTokens } from "../../src/models/cost.ts";
import { type CallOptions, ModelError, type ModelRequest, type Reply } from "../../src/models/model.ts";
import type { Models } from "../../src/models/port.ts";
import type { Ports } from "../../src/run/ports.ts";
import { isLaptopLockHeld } from "../../src/store/lock.ts";
import type { Records } from "../../src/store/ports.ts";
import type { Task } from "../../src/task/task.ts";
import {
  addRequest,
  findRequest,
  MANUAL_PARTITION,
  type ManualRequest,
  removeRequest,
  removeWaitingRequests,
  requestPath,
  requestText,
} from "./requests.ts";

export const POLL_MS = 200;
const ACTIVE_PREFIX = "active#";

/** The tasks whose run or comparison is in progress, and so may send more requests. */
export async function activeTasks(home: string, records: Records): Promise<string[]> {
  const marked = await records.query<string>(MANUAL_PARTITION, ACTIVE_PREFIX);
  // A killed process leaves its record behind, but not its lock.
  return marked.map(({ value }) => value).filter((name) => isLaptopLockHeld(home, name));
}

async function waitForReply(ports: Ports, request: ManualRequest, { signal }: CallOptions): Promise<string> {
  const file = ports.files.locate(requestPath(request));
  ports.report({ type: "notice", text: `Waiting for "espo manual reply ${request.id}". The request is in ${file}` });
  while (!signal.aborted) {
    const reply = (await findRequest(ports, request))?.reply;
    if (reply !== undefined) return reply;
    await delay(POLL_MS);
  }
  // Any other kind of error would count against the cap, as a call that may have been billed.
  throw new ModelError("The run was interrupted.");
}

/** Runs `work` with models that also serve `manual/`. The caller holds the task's lock. */
export async function withManualProvider<T>(
  ports: Ports,
  task: Task,
  work: (models: Models) => Promise<T>,
): Promise<T> {
  const { models, records, now } = ports;
  // Requests of an earlier attempt may be out of date. The run asks again for those that it still needs.
  await removeWaitingRequests(ports, task.name);
  if (task.reflection?.provider !== "manual") return work(models);

  const answered: ManualRequest[] = [];
  async function ask(request: ModelRequest, options: CallOptions): Promise<Reply> {
    const stored = await addRequest(ports, task.name, request, now());
    const text = stored.reply ?? (await waitForReply(ports, stored, options));
    answered.push(stored);
    const tokens = {
      input: estimateTokens(requestText(request)),
      output: estimateTokens(text),
      cacheRead: 0,
      cacheWrite: 0,
    };
    return { text, stop: "complete", tokens, latencyMs: now() - stored.askedAt };
  }

  const activeKey = { partition: MANUAL_PARTITION, sort: ACTIVE_PREFIX + task.name };
  await records.put(activeKey, task.name);
  try {
    const result = await work({
      ...models,
      preflight: async (spec, options) => (spec.provider === "manual" ? [] : models.preflight(spec, options)),
      send: (request, options) =>
        request.spec.provider === "manual" ? ask(request, options) : models.send(request, options),
    });
    // Only now is it certain that the run has stored its own copy of each reply.
    for (const request of answered) await removeRequest(ports, request);
    return result;
  } finally {
    await records.delete(activeKey);
  }
}
