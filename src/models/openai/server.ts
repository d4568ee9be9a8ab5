/**
 * Calls an OpenAI-compatible server without OpenAI's SDK. The SDK needs Node 22, and espo uses only two paths of the
 * API: `chat/completions` and `models`.
 */
import { attempt } from "es-toolkit";
import { request } from "undici";
import { type Env, ModelError, TransientModelError } from "../model.ts";
import { agentWithoutTimeout, checkKeyCharacters, networkFailure, parseBaseUrl, retryAfterMs } from "../network.ts";

export const OPENAI_KEY_FIX = "Set OPENAI_API_KEY, and OPENAI_BASE_URL for any server but OpenAI's.";

export interface OpenAiResponse {
  status: number;
  /** Null when the body was not JSON. */
  json: unknown;
  retryAfterMs?: number;
}

export interface OpenAiServer {
  host: string;
  key: string;
  /** True for OpenAI's own API, whose behaviour is known in advance. */
  official: boolean;
  /** Sends a POST if there is a body, and otherwise a GET. The path is relative to the base URL. */
  call(path: string, signal: AbortSignal, body?: object): Promise<OpenAiResponse>;
}

export function openAiServer(env: Env, key: string): OpenAiServer {
  const address = env.OPENAI_BASE_URL?.trim().replace(/\/chat\/completions\/?$/, "") || "https://api.openai.com";
  const base = new URL(`${parseBaseUrl("OPENAI_BASE_URL", address, "https://host[:port]/v1")}/`);
  if (base.pathname === "/") base.pathname = "/v1/";
  const { host } = base;
  const official = /(^|\.)api\.openai\.com$/.test(host);
  if (official && key === "") throw new ModelError(`There is no OpenAI API key. ${OPENAI_KEY_FIX}`);
  checkKeyCharacters(key, "The key for openai/ models", OPENAI_KEY_FIX);
  const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };

  async function call(path: string, signal: AbortSignal, body?: object): Promise<OpenAiResponse> {
    try {
      const init = { method: body ? "POST" : "GET", body: body && JSON.stringify(body), headers, signal };
      const response = await request(new URL(path, base), { ...init, dispatcher: agentWithoutTimeout });
      const text = await response.body.text();
      const [, json] = attempt((): unknown => JSON.parse(text));
      const waitMs = retryAfterMs({ get: (name) => response.headers[name]?.toString() ?? null });
      return { status: response.statusCode, json, retryAfterMs: waitMs };
    } catch (error) {
      const { code, maybeSent } = networkFailure(error);
      const cause = maybeSent ? `No readable answer came from ${host}` : `Could not connect to ${host}`;
      const message = `${cause} (${code}). Check that the server is running, and OPENAI_BASE_URL.`;
      // A refused connection is final in the preflight (no body): no server is running. In a chat call it is retried,
      // because the server may only be restarting.
      if (!body && code === "ECONNREFUSED") throw new ModelError(message);
      throw new TransientModelError(message, { maybeBilled: body !== undefined && maybeSent });
    }
  }
  return { host, key, official, call };
}
