import { Agent, fetch, request } from "undici";
import { ModelError } from "./model.ts";

/** By default Node gives up on a response after 300 s, and a long reply is silent for longer than that. */
export const patientAgent = new Agent({ headersTimeout: 0, bodyTimeout: 0 });

const NEVER_CONNECTED =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EADDRNOTAVAIL|UND_ERR_CONNECT_TIMEOUT|BAD_PORT|ERR_SSL_WRONG_VERSION_NUMBER)$|CERT|_SIGNATURE$/;

export interface NetworkFailure {
  /** Such as ECONNRESET. Never the error's message, which can quote a header or a body. */
  code: string;
  /** False only when it is certain that the request never left. */
  maybeSent: boolean;
}

export function networkFailure(error: unknown): NetworkFailure {
  let failure = { code: "no response", maybeSent: true };
  for (let link = error; link instanceof Error; link = link.cause) {
    // A host with several addresses fails with one error for each.
    const { code, syscall, message }: NodeJS.ErrnoException =
      (link instanceof AggregateError && link.errors[0]) || link;
    // fetch refuses some ports outright, and gives that no code.
    const name = message === "bad port" ? "BAD_PORT" : code;
    if (typeof name === "string")
      failure = { code: name, maybeSent: syscall !== "connect" && !NEVER_CONNECTED.test(name) };
  }
  return failure;
}

export const isTransientStatus = (status: number): boolean => [408, 409, 429, 499].includes(status) || status >= 500;

/** These come from a gateway that stopped waiting, while the model behind it may have gone on. */
export const mayHaveRun = (status: number): boolean => [499, 502, 504, 520, 524].includes(status);

export function retryAfterMs(headers: Pick<Headers, "get"> | undefined): number | undefined {
  const after = headers?.get("retry-after") ?? "";
  const waits = [
    Number.parseFloat(headers?.get("retry-after-ms") ?? ""),
    Number.parseFloat(after) * 1000,
    Date.parse(after) - Date.now(),
  ];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}

/** The address in a variable, with no slash at its end. It is never quoted, as it may hold a password. */
export function plainAddress(variable: string, value: string, form: string): string {
  if (/^https?:\/\/[^@?#]+$/i.test(value) && URL.canParse(value)) return value.replace(/\/+$/, "");
  throw new ModelError(`${variable} is not a plain address. Write it as ${form}, or unset it.`);
}

/** A key that cannot go in a header would be quoted by the error that says so. */
export function checkKeyText(key: string, what: string, fix: string): void {
  if (/[^!-~]/.test(key))
    throw new ModelError(`${what} holds a space, a line break or a character outside ASCII. ${fix}`);
}

/** A model call, for much less CPU time than fetch takes. It follows no redirect, which would send rows elsewhere. */
async function post(url: string, init: { body?: string; signal?: AbortSignal | null; headers: string[][] }) {
  const options = { ...init, method: "POST", headers: init.headers.flat(), dispatcher: patientAgent };
  const { statusCode: status, headers, body } = await request(url, options);
  const text = await body.text();
  const fields = Object.entries(headers).map(([name, value]): [string, string] => [name, String(value)]);
  return new Response(text || null, { status, headers: fields });
}

export async function fetchWithoutTimeout(
  url: string | URL | Request,
  { method, body, signal, headers }: RequestInit = {},
) {
  const init = { method, body: body as string | undefined, signal, headers: [...new Headers(headers)] };
  if (method === "POST") return post(String(url), init);
  // A dispatcher works only with the fetch of its own copy of undici, whose types differ slightly from Node's.
  return (await fetch(String(url), { ...init, dispatcher: patientAgent })) as unknown as Response;
}

/** Connects on first use, and again only if that failed. */
export function memoizeSuccess<T>(connect: () => Promise<T>): () => Promise<T> {
  let connecting: Promise<T> | undefined;
  return () => {
    connecting ??= connect().catch((error: unknown) => {
      connecting = undefined;
      throw error;
    });
    return connecting;
  };
}
