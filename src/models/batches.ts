import type { Answer, CallOptions, ModelRequest, ModelSpec } from "./model.ts";

/** Every kind of token costs this share of its normal price in a batch. */
export const BATCH_PRICE = 0.5;

/** For each step of a wave. Close to the cap, batches shrink without end, and each can take hours. */
export const MAX_BATCHES = 20;

export interface BatchStanding {
  id: string;
  createdAt: number;
  /** How many requests it holds. */
  size: number;
  status: "in_progress" | "canceling" | "ended";
}

/**
 * `unanswered` may work in another batch, and `rejected` would not. Neither was billed.
 * `unreadable` was billed, and left no reply.
 */
export type ItemOutcome = Answer | "unanswered" | "rejected" | "unreadable";

/** A provider's batches. `spec` names the model in errors. Nothing is retried here. */
export interface Batches {
  /** Returns the batch's id. After a `TransientModelError`, the batch may exist all the same. */
  submit(spec: ModelSpec, requests: ReadonlyMap<string, ModelRequest>, options: CallOptions): Promise<string>;
  /** Nothing when the provider does not know the id. */
  find(spec: ModelSpec, id: string, options: CallOptions): Promise<BatchStanding | undefined>;
  /** All the batches that the key can see, whoever made them. */
  listSince(spec: ModelSpec, time: number, options: CallOptions): Promise<BatchStanding[]>;
  cancel(spec: ModelSpec, id: string, options: CallOptions): Promise<void>;
  /** Of a batch that has ended, in any order. */
  results(spec: ModelSpec, id: string, options: CallOptions): AsyncIterable<{ item: string; outcome: ItemOutcome }>;
}
