/** What the intake workflow's states pass to each other. */
import { z } from "zod";

const MIN_WAIT_SECONDS = 10;

export const overrides = z
  .strictObject({
    student: z.string(),
    reflection: z.string(),
    optimizer: z.string(),
    seed: z.number(),
    maxCostUsd: z.number(),
  })
  .partial();

export const intakeState = z.object({
  /** The task's folder in the bucket, with its final slash. */
  prefix: z.string(),
  overrides: overrides.default({}),
  requestedAt: z.number(),
  /** The nightly schedule has sent the folder, and no upload. */
  nightly: z.boolean().default(false),
  /** The fingerprint of the folder at the last look. */
  seen: z.string().default(""),
  /** Tells apart two admissions by one execution. */
  looks: z.int().default(0),
  /** The run that `seen` asks for, while it waits for its task or for money. */
  queued: z.object({ name: z.string(), runId: z.string(), capUsd: z.number() }).optional(),
});

export type IntakeState = z.infer<typeof intakeState>;

/** A step's answer. The workflow reads `next`, and the field that goes with it. */
export type Move =
  | (IntakeState & { next: "poll" | "admit" })
  | (IntakeState & { next: "wait"; waitSeconds: number })
  | { next: "done"; outcome: { runId: string; name: string } | { skipped: string } }
  | { next: "refuse"; error: string; cause: string };

export const skip = (reason: string): Move => ({ next: "done", outcome: { skipped: reason } });

/** Waits grow with the time waited, so that a week's wait fits in an execution's history. */
export function waitLonger(state: IntakeState, now: number): Move {
  const waitSeconds = Math.round(Math.min(300, Math.max(MIN_WAIT_SECONDS, (now - state.requestedAt) / 10_000)));
  return { ...state, next: "wait", waitSeconds };
}

export const isSubmission = (prefix: string): boolean => prefix.startsWith("submissions/");

/** Only an upload watches its folder and marks it as dealt with. A tick must not swallow an upload, nor an upload a tick. */
export const isUpload = ({ prefix, nightly }: IntakeState): boolean => !nightly && !isSubmission(prefix);

export const folderName = (prefix: string): string => prefix.split("/").at(-2) ?? "";
