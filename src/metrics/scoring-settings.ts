import type { MetricSpec } from "./metrics.ts";
import type { JsonSchema } from "./reply-schema.ts";
import type { Extraction } from "./settings.ts";

/** The parts of a task that decide how a reply is scored. */
export interface ScoringSettings {
  metric: MetricSpec;
  extract?: Extraction;
  /** A reply that does not match this schema scores 0. */
  replySchema?: JsonSchema;
}
