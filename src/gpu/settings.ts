import { z } from "zod";

/** The value of ESPO_OLLAMA, which says where the stack runs Ollama. */
export const hostSettings = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("none") }),
  z.object({ kind: z.literal("own"), gateway: z.string() }),
  z.object({
    kind: z.literal("ec2"),
    gateway: z.string(),
    stack: z.string(),
    launchTemplate: z.string(),
    subnets: z.array(z.string()).min(1),
    priceFactor: z.number().positive().optional(),
  }),
]);

export type HostSettings = z.infer<typeof hostSettings>;

/**
 * The default `gpuPriceFactor`: a region's GPU price divided by us-east-1's. Regions that are not listed charge more,
 * so their factor is a high guess, to stay within the cap.
 */
export const defaultPriceFactor = (region = ""): number =>
  ["us-east-1", "us-east-2", "us-west-2"].includes(region) ? 1 : 1.75;
