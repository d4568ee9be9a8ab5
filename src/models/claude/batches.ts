/** Anthropic's Message Batches API. */
import type Anthropic from "@anthropic-ai/sdk";
import { APIError } from "@anthropic-ai/sdk";
import { sum } from "es-toolkit";
import { z } from "zod";
import type { Batches, BatchStanding, ItemOutcome } from "../batches.ts";
import { type CallOptions, ModelError, type ModelSpec } from "../model.ts";
import { textsOf } from "../quote.ts";
import { claudeFailure } from "./errors.ts";
import { readAnswer, requestBody } from "./messages.ts";

const PASSING_ERRORS = new Set(["api_error", "overloaded_error", "rate_limit_error", "timeout_error"]);

const standing = z
  .object({
    id: z.string(),
    created_at: z.string(),
    processing_status: z.enum(["in_progress", "canceling", "ended"]),
    request_counts: z.record(z.string(), z.int()),
  })
  .transform(
    (batch): BatchStanding => ({
      id: batch.id,
      createdAt: Date.parse(batch.created_at),
      size: sum(Object.values(batch.request_counts)),
      status: batch.processing_status,
    }),
  );

const resultLine = z.object({
  custom_id: z.string(),
  result: z.object({
    type: z.string(),
    message: z.unknown().optional(),
    error: z.object({ error: z.object({ type: z.string() }).optional() }).optional(),
  }),
});

function outcomeOf({ type, message, error }: z.infer<typeof resultLine>["result"], spec: ModelSpec): ItemOutcome {
  if (type === "expired" || type === "canceled") return "unanswered";
  if (type === "errored") return PASSING_ERRORS.has(error?.error?.type ?? "api_error") ? "unanswered" : "rejected";
  try {
    return readAnswer(message, spec, "ANTHROPIC_BASE_URL");
  } catch {
    return "unreadable";
  }
}

/** Only a line feed ends a line: a reply may hold Unicode's other line breaks. */
async function* linesOf({ body }: Response): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const bytes of body ?? []) {
    const lines = (rest + decoder.decode(bytes, { stream: true })).split("\n");
    rest = lines.pop() ?? "";
    yield* lines;
  }
  yield rest;
}

/** The SDK's own time limit ends with the headers. */
function limits({ signal, timeoutMs }: CallOptions) {
  // Inside `AbortSignal.any`, Node 20 may collect an `AbortSignal.timeout` as garbage before it fires.
  const late = new AbortController();
  setTimeout(() => late.abort(), timeoutMs).unref();
  return { signal: AbortSignal.any([signal, late.signal]), timeout: timeoutMs };
}

const isNotFound = (error: unknown): error is APIError => error instanceof APIError && error.status === 404;

function failure(error: unknown, sdk: Anthropic, spec: ModelSpec, texts: string[] = []): Error {
  if (isNotFound(error)) {
    return new ModelError('The server has no Message Batches API (404). Check ANTHROPIC_BASE_URL, or remove "batch".');
  }
  return claudeFailure(error, { spec, baseUrl: sdk.baseURL, secrets: [sdk.apiKey ?? "", ...texts], billable: false });
}

export function claudeBatches(connect: () => Promise<Anthropic>): Batches {
  async function call<T>(spec: ModelSpec, work: (sdk: Anthropic) => Promise<T>, texts?: () => string[]): Promise<T> {
    const sdk = await connect();
    return work(sdk).catch((error) => Promise.reject(failure(error, sdk, spec, texts?.())));
  }
  return {
    submit(spec, items, options) {
      const requests = [...items].map(([id, request]) => ({ custom_id: id, params: requestBody(request) }));
      return call(
        spec,
        async ({ messages }) => standing.parse(await messages.batches.create({ requests }, limits(options))).id,
        () => [...items.values()].flatMap(textsOf),
      );
    },
    find: (spec, id, options) =>
      call(spec, ({ messages }) =>
        messages.batches.retrieve(id, {}, limits(options)).then(
          (batch) => standing.parse(batch),
          (error) => (isNotFound(error) ? undefined : Promise.reject(error)),
        ),
      ),
    listSince: (spec, time, options) =>
      call(spec, async ({ messages }) => {
        const batches: BatchStanding[] = [];
        // The newest come first.
        for await (const listed of messages.batches.list({ limit: 100 }, limits(options))) {
          const batch = standing.parse(listed);
          if (batch.createdAt < time) break;
          batches.push(batch);
        }
        return batches;
      }),
    async cancel(spec, id, options) {
      await call(spec, ({ messages }) => messages.batches.cancel(id, {}, limits(options)));
    },
    async *results(spec, id, options) {
      const sdk = await connect();
      try {
        // The SDK's own method would send the key to whichever host the batch's `results_url` names.
        const path = `/v1/messages/batches/${encodeURIComponent(id)}/results`;
        const download = sdk.get(path, { ...limits(options), headers: { Accept: "application/binary" } });
        for await (const line of linesOf(await download.asResponse())) {
          if (line.trim() === "") continue;
          const { custom_id: item, result } = resultLine.parse(JSON.parse(line));
          yield { item, outcome: outcomeOf(result, spec) };
        }
      } catch (error) {
        throw failure(error, sdk, spec);
      }
    },
  };
}
