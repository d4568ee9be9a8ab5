/** The Message Batches API, in front of a model server that answers each item as an ordinary request. */
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { z } from "zod";
import { claudeProtocol } from "./claude.ts";

const HOUR_MS = 3_600_000;

const submission = z.strictObject({
  requests: z
    .array(z.strictObject({ custom_id: z.string().regex(/^[a-zA-Z0-9_-]{1,64}$/), params: z.looseObject({}) }))
    .min(1)
    .max(100_000)
    .refine((items) => new Set(items.map((item) => item.custom_id)).size === items.length, "ids must be unique"),
});

/** A batch ends at the first poll after `takesMs`. A cancelled batch has replies for only its first half. */
export async function startBatchServer(upstream: string, now: () => number) {
  const batches = [];
  /** The bodies of the chat requests that came outside any batch. */
  const direct = [];
  const script = {
    takesMs: 0,
    /** May return a result to use instead of the model's. */
    resultOf: (_params, _batch): object | undefined => undefined,
    /** May replace the answer to a request. `serve` returns the usual one, and "reset" drops the connection. */
    intercept: (_route: string, serve: () => Promise<unknown>): unknown => serve(),
  };

  async function forward(path, headers, body) {
    const forwarded = { authorization: headers.authorization, "anthropic-version": headers["anthropic-version"] };
    const response = await fetch(upstream + path, { method: body ? "POST" : "GET", headers: forwarded, body });
    return { status: response.status, body: await response.json() };
  }

  function add(requests, headers) {
    batches.push({ id: `msgbatch_${batches.length}`, requests, headers, createdAt: now(), cancelled: false });
    return batches.at(-1);
  }

  async function resultOf(batch, params, index) {
    if (batch.cancelled && index >= batch.requests.length / 2) return { type: "canceled" };
    const scripted = script.resultOf(params, batch);
    if (scripted) return scripted;
    const { status, body } = await forward("/v1/messages", batch.headers, JSON.stringify(params));
    return status === 200 ? { type: "succeeded", message: body } : { type: "errored", error: body };
  }

  async function poll(batch) {
    if (batch.results || !(batch.cancelled || now() >= batch.createdAt + script.takesMs)) return describe(batch);
    batch.results = [];
    for (const [index, { custom_id, params }] of batch.requests.entries())
      batch.results.unshift({ custom_id, result: await resultOf(batch, params, index) });
    return describe(batch);
  }

  function describe({ id, requests, results, cancelled, createdAt }) {
    const counts = { processing: results ? 0 : requests.length, succeeded: 0, errored: 0, canceled: 0, expired: 0 };
    for (const { result } of results ?? []) counts[result.type]++;
    return {
      id,
      type: "message_batch",
      processing_status: results ? "ended" : cancelled ? "canceling" : "in_progress",
      request_counts: counts,
      created_at: new Date(createdAt).toISOString(),
      expires_at: new Date(createdAt + 24 * HOUR_MS).toISOString(),
      results_url: results ? `${url}/v1/messages/batches/${id}/results` : null,
    };
  }

  const ok = (body) => ({ status: 200, body });
  const routes = {
    submit(_batch, text, headers) {
      const { data, error } = submission.safeParse(JSON.parse(text));
      return data ? ok(describe(add(data.requests, headers))) : claudeProtocol.error(400, error.message);
    },
    list: async () => ok({ data: await Promise.all(batches.toReversed().map(poll)), has_more: false }),
    retrieve: async (batch) => ok(await poll(batch)),
    cancel: (batch) => ok(describe(Object.assign(batch, { cancelled: true }))),
    results: ({ results }) =>
      results
        ? ok(results.map((line) => `${JSON.stringify(line)}\n`).join(""))
        : claudeProtocol.error(400, "not ended"),
  };

  async function answer({ url: path, method, headers }, text) {
    const [match, id, action] = /^\/v1\/messages\/batches(?:\/(\w+))?(?:\/(\w+))?/.exec(path) ?? [];
    if (!match) {
      if (text) direct.push(JSON.parse(text));
      return forward(path, headers, text || undefined);
    }
    const route = action ?? (id ? "retrieve" : method === "POST" ? "submit" : "list");
    const batch = batches.find((one) => one.id === id);
    if (id && !batch) return claudeProtocol.error(404, "no such batch");
    const denied = claudeProtocol.authorize({ path, headers, text });
    return denied ?? script.intercept(route, async () => routes[route](batch, text, headers));
  }

  const server = createServer(async (request, response) => {
    const served = await answer(request, await readText(request));
    if (served === "reset") return void response.socket.resetAndDestroy();
    response.writeHead(served.status, { "content-type": "application/json" });
    response.end(typeof served.body === "string" ? served.body : JSON.stringify(served.body));
  });
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    url,
    batches,
    direct,
    script,
    add,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
