/** Every Task state of every workflow. Lambda handlers and the laptop both call steps through `runStep`. */

import { z } from "zod";
import { admitProposals } from "../optimizers/espo/states/admit-proposals.ts";
import { diagnose } from "../optimizers/espo/states/diagnose.ts";
import { pickResampleWinners } from "../optimizers/espo/states/pick-resample-winners.ts";
import { planProposals } from "../optimizers/espo/states/plan-proposals.ts";
import { planResamples } from "../optimizers/espo/states/plan-resamples.ts";
import { propose } from "../optimizers/espo/states/propose.ts";
import { prunePopulation } from "../optimizers/espo/states/prune-population.ts";
import { race } from "../optimizers/espo/states/race.ts";
import { tallyResamples } from "../optimizers/espo/states/tally-resamples.ts";
import type { Ports } from "../run/ports.ts";
import { Run } from "../run/run.ts";
import { type Step, WAVE_NAMES, type Work } from "../run/state-handler.ts";
import { collectScores } from "../scoring/collect-scores.ts";
import { planScores } from "../scoring/plan-scores.ts";
import { scoreShard } from "../scoring/score-shard.ts";
import { acquireHost } from "./acquire-host.ts";
import { batch, windUpBatch } from "./batch.ts";
import { finish } from "./finish.ts";
import { finishCheck } from "./finish-check.ts";
import { search } from "./optimizer-state.ts";
import { preflight, preflightHost } from "./preflight.ts";
import { recordFailure } from "./record-failure.ts";
import { recordStartingVersion } from "./record-start.ts";
import { releaseHost } from "./release-host.ts";
import { start } from "./start.ts";

const STEPS = {
  Start: start,
  Preflight: preflight,
  RecordStart: recordStartingVersion,
  AcquireHost: acquireHost,
  PreflightHost: preflightHost,
  PlanScores: planScores,
  Batch: batch,
  WindUpBatch: windUpBatch,
  ScoreShard: scoreShard,
  CollectScores: collectScores,
  Diagnose: diagnose,
  PlanProposals: planProposals,
  Propose: propose,
  AdmitProposals: admitProposals,
  Prune: prunePopulation,
  Race: race,
  PlanResamples: planResamples,
  PickResampleWinners: pickResampleWinners,
  TallyWins: tallyResamples,
  Search: search,
  ReleaseHost: releaseHost,
  Finish: finish,
  FinishCheck: finishCheck,
  RecordFailure: recordFailure,
} satisfies Record<string, Step>;

export type StepName = keyof typeof STEPS;

const name = z.string().regex(/^[\w-]{1,80}$/);

export const stepEvent = z.object({
  step: z.enum(Object.keys(STEPS) as StepName[]),
  wave: z.enum(WAVE_NAMES).optional(),
  own: name.optional(),
  state: z.object({
    runId: name,
    attempt: name,
    round: z.int().min(0).default(0),
    item: z.unknown().optional(),
    work: z.custom<Work>().optional(),
  }),
});

export type StepEvent = z.infer<typeof stepEvent>;

export async function runStep({ step, wave, own, state }: StepEvent, ports: Ports): Promise<object> {
  const { runId, attempt, round, item, work } = state;
  const output = await STEPS[step](await Run.open(state, ports), { round, wave, own, item, work });
  return { runId, attempt, round, ...output };
}
