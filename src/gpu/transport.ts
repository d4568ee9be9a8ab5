/** Sends a model's Ollama requests through the gateway. */
import { RunError } from "../base/errors.ts";
import type { OllamaFetch } from "../models/model.ts";
import type { Gateway } from "../run/gateway-protocol.ts";
import type { Records } from "../store/ports.ts";
import { GpuUnavailable } from "./host.ts";
import { readRentals } from "./rentals.ts";

const OPERATIONS = new Map<string, "chat" | "show">([
  ["/api/chat", "chat"],
  ["/api/show", "show"],
]);

/** The run's instance. Undefined for the user's own host, whose address the gateway already knows. */
export type GatewayTarget = { address: string; deadline: number } | undefined;

export async function instanceOf(records: Records, runId: string): Promise<GatewayTarget> {
  const rental = (await readRentals(records)).findLast((rental) => rental.runId === runId && !rental.endedAt);
  if (!rental?.instance || !rental.launch) throw new GpuUnavailable("The run's GPU has been ended.");
  return { address: rental.instance.address, deadline: rental.launch.deadline };
}

export function throughGateway(
  gateway: Gateway,
  findTarget: () => Promise<GatewayTarget>,
  now: () => number,
): OllamaFetch {
  let target: GatewayTarget;
  return async (path, { body = "", signal }) => {
    const operation = OPERATIONS.get(path);
    if (!operation) throw new RunError(`The gateway does not pass ${path}.`);
    target ??= await findTarget();
    // Time out at the deadline, because an instance that turns itself off may never close the connection.
    const destination = target && {
      address: target.address,
      timeoutMs: Math.max(1, Math.ceil(target.deadline - now())),
    };
    return gateway({ operation, body, ...destination }, signal);
  };
}
