/** The leads that a prompt could have over an equally good one, if chance alone decided which of them wins each group. */
import { range, sum } from "es-toolkit";
import { labelsIn, type ScoreValue, scoreOfRows } from "../metrics/set-score.ts";
import { binomialPmf } from "./binomial.ts";
import { groupsOf, totalsOf } from "./groups.ts";
import { swappedGains } from "./macro-f1.ts";
import { differencesOf } from "./paired-test.ts";
import { flippedTotals, isChange } from "./permutation.ts";

const DRAWS = 20_000;

/** A lead is a gain times its number of rows. With scores of 0 or 1, it is the rows fixed minus the rows broken. */
export interface ChanceLead {
  lead: number;
  probability: number;
}

export interface Leads {
  observed: number;
  /** In ascending order. */
  byChance: ChanceLead[];
}

const equallyLikely = (leads: Float64Array): ChanceLead[] =>
  Array.from(leads.sort(), (lead) => ({ lead, probability: 1 / leads.length }));

export function leadsOf(baseline: readonly ScoreValue[], winner: readonly ScoreValue[], random: () => number): Leads {
  const groups = groupsOf(baseline);
  const [baselineLabels, winnerLabels] = [labelsIn(baseline), labelsIn(winner)];
  if (baselineLabels && winnerLabels) {
    const { gains } = swappedGains(baselineLabels, winnerLabels, groups, random, DRAWS);
    return {
      observed: baseline.length * (scoreOfRows(winner) - scoreOfRows(baseline)),
      byChance: equallyLikely(gains.map((gain) => baseline.length * gain)),
    };
  }
  const changes = totalsOf(differencesOf(baseline, winner), groups).filter(isChange);
  const byChance = changes.every((change) => Math.abs(change) === 1)
    ? range(changes.length + 1).map((fixed) => ({
        lead: 2 * fixed - changes.length,
        probability: binomialPmf(fixed, changes.length, 0.5),
      }))
    : equallyLikely(flippedTotals(changes, random, DRAWS));
  return { observed: sum(changes), byChance };
}

/** A normal distribution with the variance of `rows` rows that each have variance 1, on a grid to 6 deviations. */
export function normalLeads(rows: number): ChanceLead[] {
  const step = 0.01;
  return range(-600, 601).map((index) => ({
    lead: index * step * Math.sqrt(rows),
    probability: (step * Math.exp(-((index * step) ** 2) / 2)) / Math.sqrt(2 * Math.PI),
  }));
}
