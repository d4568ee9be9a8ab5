import { sumBy } from "es-toolkit";
import { correct, type MetricResult } from "./metric.ts";
import type { MixSpec, PartSpec } from "./metrics.ts";

export function weightedMean<T extends { weight: number }>(parts: readonly T[], value: (part: T) => number): number {
  return sumBy(parts, (part) => part.weight * value(part)) / sumBy(parts, (part) => part.weight);
}

const nameOf = (part: PartSpec) =>
  part.name === "judge" && part.step ? `judge of the step "${part.step}"` : part.name;

export function scoreMix({ parts }: MixSpec, markPart: (part: PartSpec) => MetricResult): MetricResult {
  const marks = parts.map((part) => ({ name: nameOf(part), weight: part.weight, ...markPart(part) }));
  const answer = marks.find((mark) => mark.answer !== undefined)?.answer;
  const short = marks.filter(({ score }) => score < 1);
  if (answer !== undefined && short.length === 0) return correct(answer);
  const feedback = short.map(({ name, score, feedback }) => `${name} gave ${Number(score.toFixed(2))}: ${feedback}`);
  return { score: weightedMean(marks, ({ score }) => score), answer, feedback: feedback.join("\n") };
}
