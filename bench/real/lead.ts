/** espo's test score minus gepa's. */
import { mean, meanBy, unzip } from "es-toolkit";
import { gainInterval } from "../../src/statistics/interval.ts";
import type { BenchmarkResult } from "./result.ts";

export interface Lead {
  gain: number;
  /** The ends of the 95% interval. */
  low: number;
  high: number;
}

/** Pairs the scores by row, after averaging over the seeds. */
function taskLead({ seeds }: BenchmarkResult): Lead {
  const bySeed = seeds.map(({ ours, gepa }) => ours.scores.map((score, row) => score - (gepa.scores[row] ?? 0)));
  const differences = unzip(bySeed).map(mean);
  const [low, high] = gainInterval(differences);
  return { gain: mean(differences), low, high };
}

/** Each task has the same weight, however many rows it has. Tasks share no row, so their variances add. */
export function meanLead(results: BenchmarkResult[]): Lead {
  const leads = results.map(taskLead);
  const centre = meanBy(leads, ({ low, high }) => (low + high) / 2);
  const margin = Math.hypot(...leads.map(({ low, high }) => (high - low) / 2)) / leads.length;
  return { gain: meanBy(leads, ({ gain }) => gain), low: centre - margin, high: centre + margin };
}
