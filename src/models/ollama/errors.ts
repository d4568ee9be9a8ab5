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

export interface OllamaResponse {
  status: number;
  /** Null when the body was not JSON. */
  json: unknown;
}

const errorBody = z.object({
  error: z.union([z.string(), z.object({ message: z.string() }).transform(({ message }) => message)]),
});

export const ollamaErrorText = ({ json }: OllamaResponse): string | undefined => errorBody.safeParse(json).data?.error;

/** Ollama has no error codes, and its HTTP statuses vary between versions, so check the message text first. */
export function ollamaFailure(response: OllamaResponse, spec: ModelSpec, secrets: string[]): Error {
  const { status } = response;
  const name = modelName(spec);
  const reason = ollamaErrorText(response) ?? "";
  const quoted = quoteProviderError(reason, secrets);
  if (/(exceeds|longer than) the (available )?context/i.test(reason) || status === 413) {
    return new ContextOverflow(
      `The request does not fit the ${spec.contextTokens} tokens of context that ${name} was given. Raise "contextTokens", or shorten the request.`,
    );
  }
  if (status === 404 && /model.*not found/i.test(reason)) {
    return new UnusableModel(
      `Ollama has no model "${spec.model}". Check the name, or run "ollama pull ${spec.model}".`,
    );
  }
  if (
    /does not support|invalid model name|model is required|invalid think value|think value .* not supported/i.test(
      reason,
    )
  ) {
    return new UnusableModel(`Ollama cannot use ${name} as it is set. Check its name and "thinking".${quoted}`);
  }
  if (/requires more (system|gpu) memory/i.test(reason)) {
    return new ModelError(`${name} does not fit in memory. Lower "contextTokens", or use a smaller model.${quoted}`);
  }
  if (status === 200 || isTransientStatus(status)) {
    return new TransientModelError(`Ollama failed on ${name} (${status}). Check its log if it goes on.${quoted}`, {
      maybeBilled: status === 200 || mayHaveRun(status),
      throttled: status === 429 || (status === 503 && /server busy/i.test(reason)),
    });
  }
  const fix = status === 400 ? "Check the model's settings." : "Check that OLLAMA_HOST is Ollama's own address.";
  return new ModelError(`The request for ${name} was rejected (${status}). ${fix}${quoted}`);
}
