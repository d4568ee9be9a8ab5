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
import { quoteProvider } from "../quote.ts";
import { KEY_FIX, type OpenAiResponse } from "./server.ts";

const word = z.union([z.string(), z.number()]).optional().catch(undefined);
const detail = z.object({ message: z.string(), code: word, type: word, param: word });
const inError = z.object({ error: z.union([detail, z.string().transform((message) => ({ message }))]) });

/** Servers nest the error, give it bare, or put it in a list. */
const errorBody = z.union([
  inError.transform(({ error }) => error),
  z.tuple([inError]).transform(([{ error }]) => error),
  detail,
  z.object({ detail: z.string() }).transform((body) => ({ message: body.detail })),
]);

export function errorOf({ json }: OpenAiResponse): { message: string; reason: string } {
  const { message, code, type, param }: z.infer<typeof detail> = errorBody.safeParse(json).data ?? { message: "" };
  return { message, reason: [code, type, param, message].join(" ") };
}

const TOO_LONG = /context[ _](length|size|window)|maximum context|(prompt|input) is too long|request too large/i;

export type Rejected = "max_tokens" | "temperature" | "schema";

/** The field that a server has turned down as such, whatever the prompt. */
export function rejectedField(response: OpenAiResponse): Rejected | undefined {
  const { reason } = errorOf(response);
  if (![400, 422].includes(response.status) || TOO_LONG.test(reason)) return undefined;
  if (/max_tokens.*(not supported|unsupported).*max_completion_tokens/is.test(reason)) return "max_tokens";
  if (/response_format|json_schema/i.test(reason)) return "schema";
  return /\btemperature\b/i.test(reason) ? "temperature" : undefined;
}

export function openAiFailure(response: OpenAiResponse, spec: ModelSpec, secrets: string[], billable: boolean): Error {
  const { status, retryAfterMs } = response;
  const name = modelName(spec);
  const { message, reason } = errorOf(response);
  const said = quoteProvider(message, secrets);
  // These come as 429, like a rate limit, and waiting does not help.
  if (status === 402 || /insufficient[_ ](quota|balance|credits)|billing_hard_limit|budget_exceeded/i.test(reason)) {
    return new ModelError(
      `The account behind ${name} has reached a spend limit or has no credit (${status}). Raise the limit or add credit, then run again.${said}`,
    );
  }
  // The message may repeat a part of the key.
  if (status === 401) return new ModelError(`The server of ${name} rejected the API key (401). ${KEY_FIX}`);
  if (status === 413 || TOO_LONG.test(reason)) {
    return new ContextOverflow(
      `The request and its reply need more room than ${name} has (${status}). Lower "maxTokens" and "contextTokens", or shorten the request.${said}`,
    );
  }
  if (status === 200 || isTransientStatus(status)) {
    const throttled = status === 429;
    const cause = throttled
      ? "is rate-limited (429). Check the account's limits"
      : `failed (${status}). Check its server`;
    const maybeBilled = billable && (status === 200 || mayHaveRun(status));
    return new TransientModelError(`${name} ${cause} if it goes on.${said}`, { maybeBilled, retryAfterMs, throttled });
  }
  if (/model_?not_?found|DeploymentNotFound|model.*(not found|not exist)|(invalid|not a valid) model/i.test(reason)) {
    return new UnusableModel(`The server has no model "${spec.model}" for this key. Check the name.${said}`);
  }
  if (status === 403) return new ModelError(`The API key may not use ${name} (403). Check its access.${said}`);
  if (status < 400 || status === 404 || status === 405) {
    return new ModelError(
      `OPENAI_BASE_URL does not serve chat completions (${status}). It usually ends in /v1.${said}`,
    );
  }
  const fix = settingsFix(rejectedField(response), reason);
  if (fix) return new UnusableModel(`${name} rejected its settings (${status}). ${fix}${said}`);
  return new ModelError(`${name} rejected the request (${status}). Check the prompt and the model's settings.${said}`);
}

function settingsFix(field: Rejected | undefined, reason: string): string | undefined {
  if (field === "temperature") return 'Remove "temperature".';
  if (field === "schema") return "Ask for no schema, or use a model that can keep to it.";
  if (/reasoning|think/i.test(reason)) return 'Change or remove "thinking".';
  return /max_(completion_)?tokens/.test(reason) ? 'Lower "maxTokens".' : undefined;
}
