/** The gateway's work: one request to Ollama, which has no authentication, on one of three fixed paths. */
import { request } from "undici";
import { networkFailure, patientAgent } from "../models/network.ts";
import type { GatewayReply, GatewayRequest } from "../run/gateway-protocol.ts";

const PATHS = { chat: "/api/chat", show: "/api/show", pull: "/api/pull" };

/** A pull names a layer once the registry has found the model. The instance's own pull does the download. */
async function startOfPull(stream: AsyncIterable<Buffer>): Promise<string> {
  let text = "";
  for await (const chunk of stream) {
    text += chunk;
    if (text.includes('"digest"')) break;
  }
  return text;
}

export async function relay(event: GatewayRequest, ownHost: string | undefined, leftMs: number): Promise<GatewayReply> {
  if (event.operation === "wake") return { status: 204, body: "" };
  const { operation, address, body, timeoutMs = leftMs } = event;
  if (ownHost && operation === "pull") throw new Error("The gateway pulls no models onto your own host.");
  if (!ownHost && !address) throw new Error("The request names no instance.");

  const signal = AbortSignal.timeout(Math.ceil(Math.min(timeoutMs, leftMs)));
  try {
    const response = await request(`${ownHost ?? `http://${address}`}${PATHS[operation]}`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body,
      signal,
      // Lambda freezes between calls, and a connection kept across that may be dead.
      reset: true,
      dispatcher: patientAgent,
    });
    const text = operation === "pull" ? startOfPull(response.body) : response.body.text();
    return { status: response.statusCode, body: await text };
  } catch (error) {
    return { failure: signal.aborted ? { code: "ETIMEDOUT", maybeSent: true } : networkFailure(error) };
  }
}
