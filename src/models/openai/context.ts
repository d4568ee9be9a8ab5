/** Some servers shorten a request that does not fit, and answer 200. Such a reply must never be scored. */
import { z } from "zod";
import { estimateTokens } from "../cost.ts";
import { ContextOverflow, type ModelRequest, modelName, RequestWasCut } from "../model.ts";
import { textsOf } from "../quote.ts";
import type { Completion } from "./answer.ts";
import type { OpenAiServer } from "./server.ts";

/** A word is nearly always one token or more. */
const MIN_TOKENS_PER_WORD = 0.9;
/** No context is smaller, so a lower count means a server that leaves out what it had cached. */
const SMALLEST_CONTEXT = 256;

const textOf = (request: ModelRequest) => textsOf(request).join("\n");
const fewestTokens = (request: ModelRequest) => MIN_TOKENS_PER_WORD * (textOf(request).match(/\S+/g)?.length ?? 0);

export function checkFits(request: ModelRequest): void {
  const { spec } = request;
  if (fewestTokens(request) <= spec.contextTokens) return;
  throw new ContextOverflow(
    `The request is longer than the ${spec.contextTokens} tokens of context set for ${modelName(spec)}. Raise "contextTokens" if its server has more, or shorten the request.`,
  );
}

/** `ollamaContext` is the size that Ollama has loaded the model with, if the server is Ollama. */
export function checkWasRead(request: ModelRequest, { counted }: Completion, ollamaContext?: number): void {
  const { spec } = request;
  // Ollama also drops whole earlier messages, and slides its window while it writes.
  const needed =
    ollamaContext && Math.max(estimateTokens(textOf(request)), counted ? counted.prompt + counted.output : 0);
  if (needed && needed >= ollamaContext) {
    throw new RequestWasCut(
      `Ollama gives ${modelName(spec)} ${ollamaContext} tokens of context, and silently cuts a request that needs more, as this one may. Use "ollama/${spec.model}", or raise OLLAMA_CONTEXT_LENGTH on the server.`,
    );
  }
  if (counted && counted.prompt >= SMALLEST_CONTEXT && counted.prompt < fewestTokens(request)) {
    throw new RequestWasCut(
      `${modelName(spec)} read only ${counted.prompt} tokens of a longer request, so its server cuts what does not fit. Give the server a larger context, or shorten the request.`,
    );
  }
}

/** Ollama adds the tag that a name leaves out, and Google a prefix. */
export const namesModel = (listed: string, model: string): boolean =>
  [model, `${model}:latest`, `models/${model}`].some((name) => name.toLowerCase() === listed.toLowerCase());

const loaded = z.object({ models: z.array(z.object({ name: z.string(), context_length: z.int().optional() })) });

/** Nothing when a proxy passes on the compatible paths only. */
export async function askOllamaContext(server: OpenAiServer, model: string, signal: AbortSignal) {
  const response = await server.call("../api/ps", signal).catch(() => undefined);
  return loaded.safeParse(response?.json).data?.models.find(({ name }) => namesModel(name, model))?.context_length;
}
