/**
 * Asks the reflection model to sort numbered items (errors, or patterns to merge) into patterns, and checks its answer.
 */
import { range, sortBy, sumBy } from "es-toolkit";
import { z } from "zod";
import { joinSections } from "../../reflection/prompts/evidence.ts";
import { type ReflectionReply, type Reflector, readReply, UNUSABLE_REASONS } from "../../reflection/reflector.ts";
import type { ErrorPattern } from "../../run/diagnosis.ts";
import { DIAGNOSIS_SYSTEM, diagnosisRetryNote, diagnosisSchema, type PatternRange } from "./prompts/diagnose.ts";

export const MAX_PATTERNS = 7;
export const MIN_PATTERNS = 3;

/** `members` and `unplaced` hold indexes into the list of items. Each item is in one pattern or in `unplaced`. */
export interface Grouping {
  patterns: ErrorPattern[];
  unplaced: number[];
  suspects: { item: number; why: string }[];
}

function answerSchema(steps: string[] | undefined) {
  const step = steps ? z.enum(steps) : z.undefined().optional().catch(undefined);
  return z.object({
    patterns: z.array(
      z.object({ name: z.string(), rootCause: z.string(), fix: z.string(), step, members: z.array(z.number()) }),
    ),
    suspectLabels: z.array(z.object({ error: z.number(), why: z.string() })).default([]),
  });
}

/**
 * How many patterns to ask for: three to seven, but no more than there are items. One or two items may form just one.
 */
const rangeFor = (itemCount: number): PatternRange => ({
  min: itemCount < MIN_PATTERNS ? 1 : MIN_PATTERNS,
  max: Math.min(itemCount, MAX_PATTERNS),
});

/** Cleans up the model's answer. An item listed twice stays in its first pattern, and unknown numbers are dropped. */
function repair(answer: z.infer<ReturnType<typeof answerSchema>>, itemCount: number): Grouping {
  const unassigned = new Set(range(itemCount));
  const patterns = answer.patterns.map(({ name, rootCause, fix, step, members }) => ({
    name: name.trim() || "Unnamed pattern",
    rootCause: rootCause.trim(),
    fix: fix.trim(),
    ...(step && { step }),
    members: members.map((number) => number - 1).filter((item) => unassigned.delete(item)),
  }));
  const bySize = sortBy(patterns, [(pattern) => -pattern.members.length]).filter(({ members }) => members.length > 0);
  return {
    patterns: bySize.slice(0, MAX_PATTERNS),
    unplaced: [...unassigned, ...bySize.slice(MAX_PATTERNS).flatMap((pattern) => pattern.members)],
    suspects: answer.suspectLabels
      .map(({ error, why }) => ({ item: error - 1, why: why.trim() }))
      .filter(({ item }) => Number.isInteger(item) && item >= 0 && item < itemCount),
  };
}

/**
 * An answer may leave this share of the items out of its patterns before the model is asked again. A second answer
 * takes time, and tends to cover more items only by being vaguer.
 */
const MAX_UNPLACED_SHARE = 0.1;

function faultOf({ patterns, unplaced }: Grouping, itemCount: number, { min, max }: PatternRange): string | undefined {
  if (unplaced.length > MAX_UNPLACED_SHARE * itemCount) {
    return `These numbers were in none of its ${max} or fewer patterns: ${unplaced.map((item) => item + 1).join(", ")}.`;
  }
  return patterns.length === 1 && min > 1 ? "Only one of its patterns had members of its own." : undefined;
}

/**
 * How many items an answer groups. An answer with one pattern separates nothing, so it counts as 1 whatever its size.
 */
const groupedCount = ({ patterns }: Grouping): number =>
  patterns.length > 1 ? sumBy(patterns, ({ members }) => members.length) : patterns.length;

/** Asks again, once, if the answer has a fault. If both answers have one, returns the one that groups more items. */
export async function askForPatterns(
  reflector: Reflector,
  { id, items, steps }: { id: string; items: number; steps?: string[] },
  request: (range: PatternRange) => string,
): Promise<Grouping> {
  const patternRange = rangeFor(items);
  const question = { id, system: DIAGNOSIS_SYSTEM, schema: diagnosisSchema(items, patternRange, steps) };
  let best: Grouping = { patterns: [], unplaced: range(items), suspects: [] };
  let fault: string | undefined;
  let needsLongerReply = false;
  for (const tryNumber of [1, 2]) {
    const text = joinSections(request(patternRange), fault && diagnosisRetryNote(fault));
    const reply: ReflectionReply = await reflector.ask({
      ...question,
      tryNumber,
      text,
      needsLongerReply,
    });
    const answer = readReply(reply, answerSchema(steps));
    if ("fault" in answer) {
      fault = UNUSABLE_REASONS[answer.fault];
      needsLongerReply = answer.fault === "cut-off";
      continue;
    }
    const grouping = repair(answer.value, items);
    fault = faultOf(grouping, items, patternRange);
    if (!fault) return grouping;
    if (groupedCount(grouping) > groupedCount(best)) best = grouping;
  }
  return best;
}
