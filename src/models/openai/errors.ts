import { z } from "zod";
import {
  ContextOverflow,
  ModelError,
  type ModelSpec,
  modelName,
  TransientModelError,
  UnusableModel,
} from "../model.ts";
import { isTransientStatus, mayHaveRun } from "../network.ts";
import { quoteProviderError } from "../quote.ts";
import { OPENAI_KEY_FIX, type OpenAiResponse } from "./server.ts";

const optionalCode = z.union([z.string(), z.number()]).optional().catch(undefined);
const detail = z.object({ message: z.string(), code: optionalCode, type: optionalCode, param: optionalCode });
const nestedError = z.object({ error: z.union([detail, z.string().transform((message) => ({ message }))]) });

/** Servers put the error under `error`, at the top level, in a list, or under `detail`. */
const errorBody = z.union([
  nestedError.transform(({ error }) => error),
  z.tuple([nestedError]).transform(([{ error }]) => error),
  detail,
  z.object({ detail: z.string() }).transform((body) => ({ message: body.detail })),
]);

export function openAiErrorOf({ json }: OpenAiResponse): { message: string; reason: string } {
  const { message, code, type, param }: z.infer<typeof detail> = errorBody.safeParse(json).data ?? { message: "" };
  return { message, reason: [code, type, param, message].join(" ") };
}

const TOO_LONG = /context[ _](length|size|window)|maximum context|(prompt|input) is too long|request too large/i;

export type RejectableField = "max_tokens" | "temperature" | "schema";

/** Returns the request field that the server does not support. Undefined if the error is about anything else. */
export function rejectedField(response: OpenAiResponse): RejectableField | undefined {
  const { reason } = openAiErrorOf(response);
  if (![400, 422].includes(response.status) || TOO_LONG.test(reason)) return undefined;
  if (/max_tokens.*(not supported|unsupported).*max_completion_tokens/is.test(reason)) return "max_tokens";
  if (/response_format|json_schema/i.test(reason)) return "schema";
  return /\btemperature\b/i.test(reason) ? "temperature" : undefined;
}

export function openAiFailure(response: OpenAiResponse, spec: ModelSpec, secrets: string[], billable: boolean): Error {
  const { status, retryAfterMs } = response;
  const name = modelName(spec);
  const { message, reason } = openAiErrorOf(response);
  const quoted = quoteProviderError(message, secrets);
  // A lack of credit can arrive as a 429, like a rate limit, but waiting does not help.
  if (status === 402 || /insufficient[_ ](quota|balance|credits)|billing_hard_limit|budget_exceeded/i.test(reason)) {
    return new ModelError(
      `The account behind ${name} has reached a spend limit or has no credit (${status}). Raise the limit or add credit, then run again.${quoted}`,
    );
  }
  // Do not quote the server here, because its message may contain part of the key.
  if (status === 401) return new ModelError(`The server of ${name} rejected the API key (401). ${OPENAI_KEY_FIX}`);
  if (status === 413 || TOO_LONG.test(reason)) {
    return new ContextOverflow(
      `The request and its reply need more room than ${name} has (${status}). Lower "maxTokens" and "contextTokens", or shorten the request.${quoted}`,
    );
  }
  if (status === 200 || isTransientStatus(status)) {
    const throttled = status === 429;
    const cause = throttled
      ? "is rate-limited (429). Check the account's limits"
      : `failed (${status}). Check its server`;
    const maybeBilled = billable && (status === 200 || mayHaveRun(status));
    return new TransientModelError(`${name} ${cause} if it goes on.${quoted}`, {
      maybeBilled,
      retryAfterMs,
      throttled,
    });
  }
  if (/model_?not_?found|DeploymentNotFound|model.*(not found|not exist)|(invalid|not a valid) model/i.test(reason)) {
    return new UnusableModel(`The server has no model "${spec.model}" for this key. Check the name.${quoted}`);
  }
  if (status === 403) return new ModelError(`The API key may not use ${name} (403). Check its access.${quoted}`);
  if (status < 400 || status === 404 || status === 405) {
    return new ModelError(
      `OPENAI_BASE_URL does not serve chat completions (${status}). It usually ends in /v1.${quoted}`,
    );
  }
  const fix = settingsFix(rejectedField(response), reason);
  if (fix) return new UnusableModel(`${name} rejected its settings (${status}). ${fix}${quoted}`);
  return new ModelError(
    `${name} rejected the request (${status}). Check the prompt and the model's settings.${quoted}`,
  );
}

function settingsFix(field: RejectableField | undefined, reason: string): string | undefined {
  if (field === "temperature") return 'Remove "temperature".';
  if (field === "schema") return "Use no schema, or use a model that supports one.";
  if (/reasoning|think/i.test(reason)) return 'Change or remove "thinking".';
  return /max_(completion_)?tokens/.test(reason) ? 'Lower "maxTokens".' : undefined;
}
