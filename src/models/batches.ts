/** The interface to a provider's batch API, which answers many requests later and at a lower price. */
import type { CallOptions, ModelRequest, ModelSpec, ProviderReply } from "./model.ts";

/** Every kind of token costs this share of its normal price in a batch. */
export const BATCH_PRICE_FACTOR = 0.5;

/**
 * The most batches that an evaluation submits for each program step. Near the cap, batches keep getting smaller, and
 * each can take hours. Also the most failed submissions in an evaluation.
 */
export const MAX_BATCHES_PER_STEP = 20;

export interface BatchInfo {
  id: string;
  createdAt: number;
  /** The number of requests in the batch. */
  size: number;
  status: "in_progress" | "canceling" | "ended";
}

/**
 * What happened to one request of a batch. An `unanswered` request may work in another batch, and a `rejected` one
 * would not. Neither was billed. An `unreadable` request was billed, but its reply cannot be read.
 */
export type ItemOutcome = ProviderReply | "unanswered" | "rejected" | "unreadable";

/** A provider's batch API. `spec` is used to name the model in errors. No method retries. */
export interface Batches {
  /** Returns the batch's id. The batch may have been created even if this throws a `TransientModelError`. */
  submit(spec: ModelSpec, requests: ReadonlyMap<string, ModelRequest>, options: CallOptions): Promise<string>;
  /** Returns undefined when the provider does not know the id. */
  find(spec: ModelSpec, id: string, options: CallOptions): Promise<BatchInfo | undefined>;
  /** Lists every batch created since `sinceMs` that the API key can see, including those of other programs. */
  listSince(spec: ModelSpec, sinceMs: number, options: CallOptions): Promise<BatchInfo[]>;
  cancel(spec: ModelSpec, id: string, options: CallOptions): Promise<void>;
  /** Yields the results of a batch that has ended, in any order. `item` is the request's key in `submit`. */
  results(spec: ModelSpec, id: string, options: CallOptions): AsyncIterable<{ item: string; outcome: ItemOutcome }>;
}
