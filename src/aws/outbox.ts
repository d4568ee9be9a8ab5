/** Sends notices reliably: each is stored first, and is deleted only after every channel has accepted it. */

import { DAY_MS } from "../base/time.ts";
import type { Key } from "../store/ports.ts";
import { CHANNELS, type Channel, type Notice } from "./notice.ts";
import { type CloudPorts, openKey } from "./ports.ts";

export interface UnsentNotice {
  notice: Notice;
  channels: readonly Channel[];
  queuedAt: number;
}

/** A sent notice's id is kept for as long as Step Functions keeps the execution. */
const SENT_RETENTION_MS = 90 * DAY_MS;

const sentKey = (id: string): Key => ({ partition: `notice#${id}`, sort: "sent" });

/** Sends a notice unless it is already queued or sent. If a channel fails, the sweep retries and the run continues. */
export async function sendNotice(ports: CloudPorts, notice: Notice): Promise<void> {
  if (await ports.records.get(sentKey(notice.id))) return;
  const unsent: UnsentNotice = { notice, channels: CHANNELS, queuedAt: ports.now() };
  if (!(await ports.records.put(openKey("notice", notice.id), unsent, { ifRevision: null }))) return;
  await deliverQueuedNotice(ports, unsent).catch((error) =>
    ports.warn("A notice is left for the sweep to send", error),
  );
}

/** Sends a queued notice to its remaining channels. If any fail, keeps those queued and throws. */
export async function deliverQueuedNotice({ records, send, now }: CloudPorts, unsent: UnsentNotice): Promise<void> {
  const { notice } = unsent;
  const key = openKey("notice", notice.id);
  if (!(await records.get(sentKey(notice.id)))) {
    const outcomes = await Promise.allSettled(unsent.channels.map((channel) => send(channel, notice)));
    const failure = outcomes.find((outcome) => outcome.status === "rejected");
    if (failure) {
      const channels = unsent.channels.filter((_, index) => outcomes[index]?.status === "rejected");
      await records.put(key, { ...unsent, channels });
      throw failure.reason;
    }
    await records.put(sentKey(notice.id), true, { expiresAt: now() + SENT_RETENTION_MS });
  }
  await records.delete(key);
}
