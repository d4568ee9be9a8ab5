/** The facts that only ESPO records. Their keys are stored, so they must never change. */

import type { Draft } from "../../run/candidate.ts";
import type { Run } from "../../run/run.ts";
import type { Population } from "./jobs.ts";
import type { Rung } from "./racing.ts";

type EspoFacts = {
  /** Recorded if the run uses the default search, and not the paper's. */
  adaptive: true;
  /** The candidates that enter bootstrap selection, and the number of validation rows that they are compared on. */
  finalists: Rung;
  /** The result of one proposal job, keyed by round and job index. */
  [draft: `draft#${number}#${number}`]: Draft;
  /** The population after pruning, keyed by round. */
  [population: `population#${number}`]: Population;
  /** Each rung after the first of the race on validation rows. "heat" is the stored name for a rung. */
  [rung: `heat#${number}`]: Rung;
  /** Each rung after the first of a round's race on training rows, keyed by round and rung. */
  [rung: `training-heat#${number}#${number}`]: Rung;
  /** The winner of each resample, keyed by batch of resamples. */
  [resamples: `resamples#${number}`]: string[];
};

export const espoFacts = (run: Run): Run<EspoFacts> => run.withFacts<EspoFacts>();
