/** The records that ESPO keeps for itself. Their keys are stored, and so never change. */

import type { Draft } from "../../run/candidate.ts";
import type { Run } from "../../run/run.ts";
import type { Population } from "./population.ts";
import type { Rung } from "./racing.ts";

type EspoFacts = {
  /** The candidates that enter the bootstrap, and on how many rows. */
  finalists: Rung;
  /** By round and job. */
  [draft: `draft#${number}#${number}`]: Draft;
  /** By round. */
  [population: `population#${number}`]: Population;
  /** The rungs of the race, after the first. */
  [rung: `heat#${number}`]: Rung;
  /** The winner of each resample, by group of resamples. */
  [resamples: `resamples#${number}`]: string[];
};

export const espoFacts = (run: Run): Run<EspoFacts> => run.withFacts<EspoFacts>();
