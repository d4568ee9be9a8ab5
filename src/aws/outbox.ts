/** A notice is stored before it is sent, and stays until every channel has taken it. */

import { DAY_MS } from "../base/time.ts";
import type { Key } from "../store/ports.ts";
import { CHANNELS, type Channel, type Notice } from "./notice.ts";
import { type CloudPorts, openKey } from "./ports.ts";

export interface Unsent {
  notice: Notice;
  channels: readonly Channel[];
  queuedAt: number;
}

/** As long as Step Functions remembers the execution. */
const REMEMBER_MS = 90 * DAY_MS;

const sentKey = (id: string): Key => ({ partition: `notice#${id}`, sort: "sent" });

/** Only the first caller sends. A channel that fails is left to the sweep, and does not fail the run. */
export async function announce(ports: CloudPorts, notice: Notice): Promise<void> {
  if (await ports.records.get(sentKey(notice.id))) return;
  const unsent: Unsent = { notice, channels: CHANNELS, queuedAt: ports.now() };
  if (!(await ports.records.put(openKey("notice", notice.id), unsent, { ifRevision: null }))) return;
  await deliver(ports, unsent).catch((error) => ports.warn("A notice is left for the sweep to send", error));
}

export async function deliver({ records, send, now }: CloudPorts, unsent: Unsent): Promise<void> {
  const { notice } = unsent;
  const key = openKey("notice", notice.id);
  if (!(await records.get(sentKey(notice.id)))) {
    const tries = await Promise.allSettled(unsent.channels.map((channel) => send(channel, notice)));
    const failure = tries.find((outcome) => outcome.status === "rejected");
    if (failure) {
      const channels = unsent.channels.filter((_, index) => tries[index]?.status === "rejected");
      await records.put(key, { ...unsent, channels });
      throw failure.reason;
    }
    await records.put(sentKey(notice.id), true, { expiresAt: now() + REMEMBER_MS });
  }
  await records.delete(key);
}
