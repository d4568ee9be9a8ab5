import { z } from "zod";

/** What a stack allows. No task can raise these. */
export const stackLimits = z.object({
  maxRunCostUsd: z.number().positive(),
  maxMonthlyCostUsd: z.number().positive(),
  /** Model calls in flight, for one run. */
  maxConcurrency: z.int().min(1),
  /** Lambdas at once, for one run: its shards and its gateway calls together. */
  maxLambdas: z.int().min(2),
  /** For one run. */
  maxGpuHours: z.number().positive(),
  maxGpus: z.int().min(0),
});

export type StackLimits = z.infer<typeof stackLimits>;
