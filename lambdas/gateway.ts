import { relayToOllama } from "../src/gpu/relay.ts";
import { gatewayRequest } from "../src/run/gateway-protocol.ts";
import { eventHandler, logger } from "./middleware.ts";

/** The only Lambda in the VPC, and the only client that is allowed to reach Ollama's port. */
export const handler = eventHandler(gatewayRequest, (event, { deadline }) => {
  logger.appendKeys({ runId: event.runId, operation: event.operation });
  return relayToOllama(event, process.env.ESPO_OLLAMA_HOST, deadline - Date.now());
});
