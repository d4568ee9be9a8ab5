/** What functions ask of the gateway. They name an operation, never a path or a method. */
import { z } from "zod";
import type { NetworkFailure } from "../models/network.ts";

const address = z.templateLiteral([z.ipv4(), ":", z.int()]);
/** Only for the gateway's log. */
const runId = z.string().max(80).optional();

export const gatewayRequest = z.discriminatedUnion("operation", [
  z.strictObject({ operation: z.literal("wake"), runId }),
  z.strictObject({
    operation: z.enum(["chat", "show", "pull"]),
    runId,
    /** The run's instance, such as "10.0.0.5:11434". A gateway to the user's own host ignores it. */
    address: address.transform(String).optional(),
    body: z.string(),
    timeoutMs: z.int().positive().optional(),
  }),
]);

export type GatewayRequest = z.infer<typeof gatewayRequest>;

export interface OllamaReply {
  status: number;
  body: string;
}

export type GatewayReply = OllamaReply | { failure: NetworkFailure };

/** Rejects with a `TransientModelError` when the gateway is throttled or asleep, or Ollama gives no response. */
export type Gateway = (request: GatewayRequest, signal?: AbortSignal) => Promise<OllamaReply>;
