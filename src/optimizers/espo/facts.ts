/** The facts that only ESPO records. Their keys are stored, so they must never change. */

import type { Draft } from "../../run/candidate.ts";
import type { Run } from "../../run/run.ts";
import type { Population } from "./population.ts";
import type { Rung } from "./racing.ts";

type EspoFacts = {
  /** The candidates that enter bootstrap selection, and the number of rows that they are compared on. */
  finalists: Rung;
  /** The result of one proposal job, keyed by round and job index. */
  [draft: `draft#${number}#${number}`]: Draft;
  /** The population after pruning, keyed by round. */
  [population: `population#${number}`]: Population;
  /** Each rung of the race after the first. "heat" is the stored name for a rung. */
  [rung: `heat#${number}`]: Rung;
  /** The winner of each resample, keyed by batch of resamples. */
  [resamples: `resamples#${number}`]: string[];
};

export const espoFacts = (run: Run): Run<EspoFacts> => run.withFacts<EspoFacts>();
