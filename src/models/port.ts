import type { Batches } from "./batches.ts";
import type { Answer, CallOptions, ModelRequest, ModelSpec, Reply } from "./model.ts";

export interface Models {
  /** One request that can be billed: the caller is the one layer that retries. */
  send(request: ModelRequest, options: CallOptions): Promise<Reply>;
  /** Checks the key and the model without spending. Returns warnings, such as a coming retirement. */
  preflight(spec: ModelSpec, options: CallOptions): Promise<string[]>;
  /** Which server answers, where a model's name does not settle what is behind it. */
  serverOf?(spec: ModelSpec): string | undefined;
  /** Anthropic's, which no other provider has. */
  batches?(): Promise<Batches | undefined>;
}

/** One provider's side of `Models`, which adds the deadline and the clock. */
export interface Client {
  send(request: ModelRequest, options: CallOptions): Promise<Answer>;
  preflight: Models["preflight"];
  batches?: Batches;
}
