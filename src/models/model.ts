import { RunError } from "../base/errors.ts";

export const PROVIDERS = ["anthropic", "bedrock", "ollama", "openai"] as const;
export type Provider = (typeof PROVIDERS)[number];

/** US dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** Above this many prompt tokens, the whole call costs `factor` times as much. */
  longPrompt?: { aboveTokens: number; factor: number };
}

/** A model as a task uses it, with every default filled in. */
export interface ModelSpec {
  provider: Provider;
  /** The provider's own id, without the `provider/` prefix. */
  model: string;
  /** The most that one reply may hold, thinking included. */
  maxTokens: number;
  /** Request and reply together. */
  contextTokens: number;
  /** Absent: the model's own default. A level sets how hard it thinks. */
  thinking?: boolean | "low" | "medium" | "high" | "max";
  /** Present only where the provider takes it. */
  temperature?: number;
  /** What espo adds of its own accord, and so may leave out where a server rejects it. */
  mayDrop?: ("temperature" | "schema")[];
  timeoutSeconds: number;
  price: Price;
}

export interface Message {
  role: "user" | "assistant";
  content: string;
}

export interface Conversation {
  system?: string;
  messages: Message[];
}

/** What other requests start with too. It changes no reply. */
export interface CachePrefix {
  /** In characters of the system prompt and then the first message. */
  length: number;
}

export interface ModelRequest extends Conversation {
  spec: ModelSpec;
  /** A JSON Schema that the provider holds the reply to. */
  schema?: Record<string, unknown>;
  /** Tells apart requests that are otherwise equal, and seeds providers that take a seed. Below 2^31. */
  sample: number;
  shared?: CachePrefix;
  /** Whether the provider is asked to cache the shared start. The caller decides. */
  cache?: boolean;
}

/** Every current Claude model can write this much. */
export const MAX_REPLY_TOKENS = 64_000;

export interface TokenUsage {
  /** Prompt tokens that were neither read from a cache nor written to one. */
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

/** What a model really answered. A call that failed is an error, never a reply. */
export interface Reply {
  /** The text blocks, without thinking that the provider returns separately. */
  text: string;
  stop: "complete" | "cut-off" | "refused";
  tokens: TokenUsage;
  latencyMs: number;
}

export interface CallOptions {
  signal: AbortSignal;
  timeoutMs: number;
}

export type Answer = Omit<Reply, "latencyMs">;

export type Env = Record<string, string | undefined>;

/** One request to Ollama. It rejects when there was no response, with Node's error `code` where there is one. */
export type OllamaFetch = (
  path: string,
  init: { method: string; body?: string; signal: AbortSignal },
) => Promise<{ status: number; body: string }>;

/** Throttling, an outage or a broken response: the same request may work later. */
export class TransientModelError extends Error {
  override readonly name = "TransientModelError";
  /** True when the provider may have done the work (a time-out, a reset, an unreadable 200). */
  readonly maybeBilled: boolean;
  readonly retryAfterMs: number | undefined;
  /** The provider works, and turned the call away because there are too many. */
  readonly throttled: boolean;

  constructor(message: string, details: { maybeBilled: boolean; retryAfterMs?: number; throttled?: boolean }) {
    super(message);
    this.maybeBilled = details.maybeBilled;
    this.retryAfterMs = details.retryAfterMs;
    this.throttled = details.throttled ?? false;
  }
}

/** A bad key, a spend cap or a rejected request. Nothing was billed. */
export class ModelError extends RunError {
  override readonly name: string = "ModelError";
  readonly maybeBilled: boolean = false;
}

/** The provider has no such model, or the model cannot take the task's settings: the user's input is wrong. */
export class UnusableModel extends ModelError {
  override readonly name = "UnusableModel";
}

/** The request does not fit the model's context. Nothing was billed. */
export class ContextOverflow extends ModelError {
  override readonly name = "ContextOverflow";
}

/** The server shortened the request without a word, and answered what was left. */
export class RequestWasCut extends ContextOverflow {
  override readonly maybeBilled = true;
}

export const modelName = (spec: ModelSpec): string => `${spec.provider}/${spec.model}`;
