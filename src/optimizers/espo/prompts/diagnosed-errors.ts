import { type Example, showExample } from "../../../reflection/prompts/evidence.ts";
import type { Diagnosis, ErrorPattern } from "../../../run/diagnosis.ts";
import { DIAGNOSIS_OF_CURRENT, showDiagnosis, showPattern } from "./propose.ts";
import { itemsThatFit } from "./room.ts";

/** A job that changes one step is not shown the patterns that are blamed on other steps. */
export const patternsFor = ({ patterns }: Diagnosis, jobStep: string | undefined): ErrorPattern[] =>
  patterns.filter(({ step }) => !jobStep || !step || step === jobStep);

/** Leaves out rows whose label looks wrong, because the model would learn a wrong rule from them. */
export const withoutSuspects = (errors: readonly Example[], { suspects }: Diagnosis): Example[] =>
  errors.filter((error) => !suspects.some((suspect) => suspect.index === error.index));

/** Shows each pattern with its errors. Each pattern gets its first example before any gets its second. */
export function showDiagnosedErrors(
  patterns: readonly ErrorPattern[],
  errors: readonly Example[],
  roomTokens: number,
  exampleTokens: number,
): string {
  const indexInPattern = (error: Example) =>
    Math.max(...patterns.map((pattern) => pattern.members.indexOf(error.index)));
  const interleaved = errors
    .filter((error) => indexInPattern(error) >= 0)
    .sort((a, b) => indexInPattern(a) - indexInPattern(b));
  const fitting = itemsThatFit(interleaved, (error) => showExample(error, exampleTokens).text, roomTokens);
  const shown = new Map([...fitting].map(([{ index }, text]) => [index, text]));
  const described = patterns.map((pattern) =>
    showPattern(
      pattern,
      pattern.members.flatMap((index) => shown.get(index) ?? []),
    ),
  );
  return showDiagnosis(DIAGNOSIS_OF_CURRENT, described);
}
