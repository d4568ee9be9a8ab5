/** A simulated student. Rows differ in difficulty, so two prompts' results correlate about as the ESPO paper measured. */
import { seededRandom } from "../../src/base/random.ts";
import { normalQuantile } from "../../src/statistics/power.ts";

/** Of the hidden difficulty. It gives a Pearson correlation near 0.48 between right-or-wrong scores (appendix D.9). */
const CORRELATION = 0.7;

export type Gauss = () => number;

export function gaussian(...seed: (string | number)[]): Gauss {
  const random = seededRandom(...seed);
  return () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
}

/** The skill of a prompt with this true accuracy. */
export const skillFor = (accuracy: number): number =>
  accuracy > 0.5 ? normalQuantile(1 - accuracy) : -normalQuantile(accuracy);

/** The normal distribution function, by Simpson's rule. */
export function accuracyOf(skill: number): number {
  const steps = 100;
  let sum = 0;
  for (let i = 0; i <= steps; i++) {
    const weight = i === 0 || i === steps ? 1 : 2 + 2 * (i % 2);
    sum += weight * Math.exp(-(((skill * i) / steps) ** 2) / 2);
  }
  return 0.5 + (sum * skill) / steps / 3 / Math.sqrt(2 * Math.PI);
}

export const rowsOf = (count: number, gauss: Gauss): number[] => Array.from({ length: count }, gauss);

/** How far inside its ability each row is for a prompt. */
export const marginsOf = (skill: number, rows: number[], gauss: Gauss): number[] =>
  rows.map((difficulty) => skill - Math.sqrt(CORRELATION) * difficulty - Math.sqrt(1 - CORRELATION) * gauss());

export const scoresOf = (skill: number, rows: number[], gauss: Gauss): number[] =>
  marginsOf(skill, rows, gauss).map((margin) => Number(margin > 0));
