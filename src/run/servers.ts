/** Ties a run or a comparison to the servers that answer it, so that another server never gets its replies or result. */
import { hashOf } from "../base/hash.ts";
import type { ModelSpec } from "../models/model.ts";
import type { ModelServers } from "../models/port.ts";
import { runKey } from "../store/keys.ts";
import type { Records } from "../store/ports.ts";
import { putOnce } from "../store/update.ts";

const serversKey = (id: string) => runKey(id, "servers");

/** One hash for the servers of all these models. */
export const serversOf = (models: ModelServers | undefined, specs: readonly ModelSpec[]): string =>
  hashOf(Object.fromEntries(specs.map((spec) => [spec.provider, models?.serverOf?.(spec)])));

/**
 * Returns `id`, unless other servers have taken it. The servers are not part of every id, because a task has the same
 * run id on every machine.
 */
export async function idOnServers(records: Records | undefined, id: string, servers: string): Promise<string> {
  const taken = (await records?.get<string>(serversKey(id)))?.value;
  return taken === undefined || taken === servers ? id : `${id.slice(0, -12)}${hashOf([id, servers]).slice(0, 12)}`;
}

/** Takes the id for these servers. Returns false if other servers already have it. */
export async function tieToServers(records: Records, id: string, servers: string): Promise<boolean> {
  return (await putOnce(records, serversKey(id), servers)) === servers;
}
