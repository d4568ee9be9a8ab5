/** One request that sorts numbered items into patterns. The model names the patterns, and code does the counting. */
import { range, sortBy, sumBy } from "es-toolkit";
import { z } from "zod";
import { sections } from "../../reflection/prompts/evidence.ts";
import { type ReflectionReply, type Reflector, readReply, UNUSABLE } from "../../reflection/reflector.ts";
import type { Pattern } from "../../run/diagnosis.ts";
import { DIAGNOSIS_SYSTEM, diagnosisAgain, diagnosisSchema, type PatternRange } from "./prompts/diagnose.ts";

export const MAX_PATTERNS = 7;
const MIN_PATTERNS = 3;

/** Members are places in the list of items. Each item is in one pattern, or else among the unplaced. */
export interface Grouping {
  patterns: Pattern[];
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

/** Two errors may well share one cause, so few errors are never forced apart. */
const rangeFor = (items: number): PatternRange => ({
  fewest: items < MIN_PATTERNS ? 1 : MIN_PATTERNS,
  most: Math.min(items, MAX_PATTERNS),
});

/** An item listed twice stays in its first pattern, and a number that names no item is dropped. */
function repair(answer: z.infer<ReturnType<typeof answerSchema>>, items: number): Grouping {
  const free = new Set(range(items));
  const claimed = answer.patterns.map(({ name, rootCause, fix, step, members }) => ({
    name: name.trim() || "Unnamed pattern",
    rootCause: rootCause.trim(),
    fix: fix.trim(),
    ...(step && { step }),
    members: members.map((number) => number - 1).filter((item) => free.delete(item)),
  }));
  const bySize = sortBy(claimed, [(pattern) => -pattern.members.length]).filter(({ members }) => members.length > 0);
  return {
    patterns: bySize.slice(0, MAX_PATTERNS),
    unplaced: [...free, ...bySize.slice(MAX_PATTERNS).flatMap((pattern) => pattern.members)],
    suspects: answer.suspectLabels
      .map(({ error, why }) => ({ item: error - 1, why: why.trim() }))
      .filter(({ item }) => Number.isInteger(item) && item >= 0 && item < items),
  };
}

/** A second answer costs a round of waiting, and tends to cover more by saying less. So a slip is not worth one. */
const MAX_UNPLACED_SHARE = 0.1;

function faultOf({ patterns, unplaced }: Grouping, items: number, { fewest, most }: PatternRange): string | undefined {
  if (unplaced.length > MAX_UNPLACED_SHARE * items) {
    return `These numbers were in none of its ${most} or fewer patterns: ${unplaced.map((item) => item + 1).join(", ")}.`;
  }
  return patterns.length === 1 && fewest > 1 ? "Only one of its patterns had members of its own." : undefined;
}

/** How many items an answer sorts. A lone pattern tells none apart, so it beats only an answer with no pattern. */
const sortedBy = ({ patterns }: Grouping): number =>
  patterns.length > 1 ? sumBy(patterns, ({ members }) => members.length) : patterns.length;

/** Asks once more when the answer has a fault, and of two faulty answers keeps the one that sorts more items. */
export async function group(
  reflector: Reflector,
  { id, items, steps }: { id: string; items: number; steps?: string[] },
  request: (range: PatternRange) => string,
): Promise<Grouping> {
  const wanted = rangeFor(items);
  const question = { id, system: DIAGNOSIS_SYSTEM, schema: diagnosisSchema(items, wanted, steps) };
  let best: Grouping = { patterns: [], unplaced: range(items), suspects: [] };
  let fault: string | undefined;
  let moreRoom = false;
  for (const attempt of [1, 2]) {
    const text = sections(request(wanted), fault && diagnosisAgain(fault));
    const reply: ReflectionReply = await reflector.ask({ ...question, attempt, text, moreRoom });
    const answer = readReply(reply, answerSchema(steps));
    if ("fault" in answer) {
      fault = UNUSABLE[answer.fault];
      moreRoom = answer.fault === "cut-off";
      continue;
    }
    const grouping = repair(answer.value, items);
    fault = faultOf(grouping, items, wanted);
    if (!fault) return grouping;
    if (sortedBy(grouping) > sortedBy(best)) best = grouping;
  }
  return best;
}
