import { z } from "zod";

/** What a stack allows. No task can raise these. */
export const stackLimits = z.object({
  maxRunCostUsd: z.number().positive(),
  maxMonthlyCostUsd: z.number().positive(),
  /** The most model calls that one run may have in flight. */
  maxConcurrency: z.int().min(1),
  /** The most Lambdas that one run may use at once, counting both its workers and its gateway calls. */
  maxLambdas: z.int().min(2),
  /** The longest that one run may keep a GPU. */
  maxGpuHours: z.number().positive(),
  maxGpus: z.int().min(0),
});

export type StackLimits = z.infer<typeof stackLimits>;
