import { sumBy } from "es-toolkit";
import type { ModelRequest, ModelSpec, TokenUsage } from "./model.ts";

/** In US dollars. */
export function costOf({ price }: ModelSpec, tokens: TokenUsage): number {
  const factor = price.longPrompt && promptTokens(tokens) > price.longPrompt.aboveTokens ? price.longPrompt.factor : 1;
  const perMillion =
    tokens.input * price.input +
    tokens.output * price.output +
    tokens.cacheRead * price.cacheRead +
    tokens.cacheWrite * price.cacheWrite;
  return (factor * perMillion) / 1e6;
}

/** The price with no cache. Whether a call found one warm is luck, which must not enter a comparison of prompts. */
export const uncachedCost = (spec: ModelSpec, tokens: TokenUsage): number =>
  costOf(spec, { input: promptTokens(tokens), output: tokens.output, cacheRead: 0, cacheWrite: 0 });

// Providers add tokens of their own and do not publish how many, so these allowances are generous.
const REQUEST_FRAMING = 256;
const MESSAGE_FRAMING = 16;
const SCHEMA_INSTRUCTIONS = 2048;

/** The most tokens that one call can be billed for. */
export function worstCaseTokens({ spec, system = "", messages, schema }: ModelRequest): TokenUsage {
  const texts = [system, ...messages.map(({ content }) => content)];
  // The provider may show the model the schema laid out, and Claude's copy gains keywords and descriptions.
  const schemaTokens = schema ? SCHEMA_INSTRUCTIONS + 2 * mostTokens(JSON.stringify(schema, null, 2)) : 0;
  const input = REQUEST_FRAMING + sumBy(texts, (text) => MESSAGE_FRAMING + mostTokens(text)) + schemaTokens;
  return { input, output: spec.maxTokens, cacheRead: 0, cacheWrite: 0 };
}

/** The most that one call can cost, in US dollars. The hard cap holds this much for each call in flight. */
export function worstCaseCost(request: ModelRequest): number {
  const { spec } = request;
  const dearest = Math.max(spec.price.input, spec.price.cacheRead, spec.price.cacheWrite);
  return costOf({ ...spec, price: { ...spec.price, input: dearest } }, worstCaseTokens(request));
}

/** A token is at least one byte. A tokenizer may first normalize the text, which lengthens some characters. */
function mostTokens(text: string): number {
  return Math.max(Buffer.byteLength(text), Buffer.byteLength(text.normalize("NFKC")));
}

/** A word with the space before it, a run of white space, or any other character. */
const PIECE = / ?[a-z]+|\s+|./gisu;

/** About 4 for most tokenizers. Claude's has counted some 30% more since 4.7. */
const LETTERS_PER_TOKEN = 3.2;

/** A guess that errs on the high side, for estimates and for fitting text into a context. Never for the cap. */
export function estimateTokens(text: string): number {
  let tokens = 0;
  for (const [piece] of text.matchAll(PIECE)) {
    const bytes = Buffer.byteLength(piece);
    // Many tokenizers give each digit and mark a token. Outside ASCII, the longer a character's code, the rarer it is.
    tokens += bytes === piece.length ? Math.max(1, bytes / LETTERS_PER_TOKEN) : bytes - 1;
  }
  return Math.ceil(tokens);
}

/** Every token of a request, whether or not it was cached. */
export function promptTokens({ input, cacheRead, cacheWrite }: TokenUsage): number {
  return input + cacheRead + cacheWrite;
}

const BYTES_PER_TOKEN = 4;

/** Text of about this many tokens, which stands in for a reply or a request when a cost is estimated. */
export const fillerText = (tokens: number): string => "x".repeat(Math.ceil(tokens * BYTES_PER_TOKEN));
