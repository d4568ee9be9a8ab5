/** A simulated student. Rows differ in difficulty, so two prompts' scores correlate about as in the ESPO paper. */
import { seededRandom } from "../../src/base/random.ts";
import { normalQuantile } from "../../src/statistics/power.ts";

/** The correlation between two prompts' margins. Their 0/1 scores then correlate near 0.48 (appendix D.9). */
const CORRELATION = 0.7;

export type NormalRandom = () => number;

export function seededNormal(...seed: (string | number)[]): NormalRandom {
  const random = seededRandom(...seed);
  return () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
}

/** Converts a prompt's true accuracy to its skill, which is the z-score of that accuracy. */
export const skillFor = (accuracy: number): number =>
  accuracy > 0.5 ? normalQuantile(1 - accuracy) : -normalQuantile(accuracy);

/** Converts a skill to an accuracy. This is the standard normal CDF, computed by Simpson's rule. */
export function accuracyOf(skill: number): number {
  const steps = 100;
  let sum = 0;
  for (let i = 0; i <= steps; i++) {
    const weight = i === 0 || i === steps ? 1 : 2 + 2 * (i % 2);
    sum += weight * Math.exp(-(((skill * i) / steps) ** 2) / 2);
  }
  return 0.5 + (sum * skill) / steps / 3 / Math.sqrt(2 * Math.PI);
}

export const drawDifficulties = (count: number, normal: NormalRandom): number[] =>
  Array.from({ length: count }, normal);

/** A row's margin is the prompt's skill minus the row's difficulty, with noise. A positive margin is a right answer. */
export const drawMargins = (skill: number, difficulties: number[], normal: NormalRandom): number[] =>
  difficulties.map((difficulty) => skill - Math.sqrt(CORRELATION) * difficulty - Math.sqrt(1 - CORRELATION) * normal());

export const drawScores = (skill: number, difficulties: number[], normal: NormalRandom): number[] =>
  drawMargins(skill, difficulties, normal).map((margin) => Number(margin > 0));
