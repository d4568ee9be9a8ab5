/** ESPO §3.2: every training error ends in exactly one pattern. What does not fit one request is diagnosed in chunks. */
import { sortBy, sumBy, uniqBy } from "es-toolkit";
import { estimateTokens } from "../../models/cost.ts";
import { type Brief, clip, type Example, sections, showExample } from "../../reflection/prompts/evidence.ts";
import { blamable } from "../../reflection/prompts/program.ts";
import { type Reflector, withinContext } from "../../reflection/reflector.ts";
import { group, MOST_PATTERNS, type Pattern } from "./grouping.ts";
import { DIAGNOSIS_SYSTEM, diagnosisRequest, mergeRequest, showGroups } from "./prompts/diagnose.ts";
import { showPattern } from "./prompts/propose.ts";

export type { Pattern };

/** Members and suspects are places in the training split. */
export interface Diagnosis {
  patterns: Pattern[];
  suspects: { index: number; why: string }[];
  coverage: {
    errors: number;
    /** Fewer than `errors` only where the `errors` setting limits them, or the budget ran out. */
    diagnosed: number;
    /** Shown with the middle of a long input or reply left out. */
    clipped: number;
    /** The model put them in no pattern, so they are under "Other errors". */
    unplaced: number;
    chunks: number;
  };
}

export interface DiagnosisInput {
  brief: Brief;
  prompt: string;
  errors: Example[];
  /** How many training errors there are, where `errors` is a sample. */
  totalErrors: number;
}

/** Past this, a model starts to lose count of the numbers. */
export const MOST_ERRORS_IN_A_CHUNK = 120;
/** A chunk must hold several errors, or it can show no pattern. */
const FEWEST_ERRORS_IN_A_CHUNK = 4;
const TAG_TOKENS = 60;
const LEAST_ITEM_TOKENS = 40;

export function noDiagnosis(errors: number): Diagnosis {
  return { patterns: [], suspects: [], coverage: { errors, diagnosed: 0, clipped: 0, unplaced: 0, chunks: 0 } };
}

/** Chunks of about equal size, so that the last one is not a remnant. */
function pack<T extends { text: string }>(items: T[], roomTokens: number, mostItems: number): T[][] {
  const size = (item: T) => estimateTokens(item.text) + TAG_TOKENS / 4;
  const needed = Math.ceil(Math.max(sumBy(items, size) / roomTokens, items.length / mostItems));
  const evenItems = Math.ceil(items.length / needed);
  const chunks: T[][] = [];
  let used = 0;
  for (const item of items) {
    const last = chunks.at(-1);
    const fits = last !== undefined && last.length < evenItems && used + size(item) <= roomTokens;
    if (fits) last.push(item);
    else chunks.push([item]);
    used = (fits ? used : 0) + size(item);
  }
  return chunks;
}

const itemTokens = (roomTokens: number, items: number) => Math.max(LEAST_ITEM_TOKENS, roomTokens / items - TAG_TOKENS);

const pick = <T>(items: readonly T[], places: readonly number[]): T[] => places.flatMap((place) => items[place] ?? []);

/** Merges until at most seven patterns are left. A pattern that the model does not place stays as it is. */
async function merge(reflector: Reflector, input: DiagnosisInput, found: Pattern[], room: number): Promise<Pattern[]> {
  let patterns = found;
  for (let level = 1; level === 1 || patterns.length > MOST_PATTERNS; level++) {
    const share = itemTokens(room, 2 * MOST_PATTERNS);
    const items = patterns.map((pattern) => ({ pattern, text: clip(showPattern(pattern), share) }));
    const merged: Pattern[] = [];
    for (const [place, chunk] of pack(items, room, MOST_ERRORS_IN_A_CHUNK).entries()) {
      const texts = chunk.map((item) => item.text);
      const order = { id: `merge/${level}/${place}`, items: chunk.length, steps: blamable(input.brief.program) };
      const grouping = await group(reflector, order, (range) => mergeRequest(input.brief, input.prompt, texts, range));
      const membersOf = (places: number[]) => pick(chunk, places).flatMap((item) => item.pattern.members);
      merged.push(...grouping.patterns.map((pattern) => ({ ...pattern, members: membersOf(pattern.members) })));
      merged.push(...pick(chunk, grouping.unplaced).map((item) => item.pattern));
    }
    if (merged.length >= patterns.length) return merged;
    patterns = merged;
  }
  return patterns;
}

/** The largest patterns first. Whatever is unplaced, or past the seventh, comes after them. */
function withLeftovers(found: Pattern[], unplaced: number[]): { patterns: Pattern[]; unplaced: number } {
  const bySize = sortBy(found, [(pattern) => -pattern.members.length]);
  if (unplaced.length === 0 && bySize.length <= MOST_PATTERNS) return { patterns: bySize, unplaced: 0 };
  const members = [...unplaced, ...bySize.slice(MOST_PATTERNS).flatMap((pattern) => pattern.members)];
  const other = { name: "Other errors", rootCause: "No common cause was found.", fix: "", members };
  return { patterns: [...bySize.slice(0, MOST_PATTERNS), other], unplaced: members.length };
}

export async function diagnoseErrors(reflector: Reflector, input: DiagnosisInput): Promise<Diagnosis> {
  const { brief, prompt, errors } = input;
  if (errors.length === 0) return noDiagnosis(input.totalErrors);
  const groups = brief.labels.map((label) => ({ label, text: "" }));
  const frame = estimateTokens(
    sections(DIAGNOSIS_SYSTEM, diagnosisRequest(brief, prompt, [], { fewest: 3, most: 7 }), showGroups(groups)),
  );

  return withinContext(reflector, async (roomTokens) => {
    const room = Math.max(roomTokens - frame, FEWEST_ERRORS_IN_A_CHUNK * (LEAST_ITEM_TOKENS + TAG_TOKENS));
    const share = itemTokens(room, Math.min(errors.length, FEWEST_ERRORS_IN_A_CHUNK));
    const items = errors.map((error) => ({
      index: error.index,
      label: brief.labels.find((label) => label === error.row.answer),
      ...showExample(error, share),
    }));
    // What errors have in common is easier to see when they stand together.
    const chunks = pack(items, room, MOST_ERRORS_IN_A_CHUNK).map((chunk) => sortBy(chunk, [({ label = "" }) => label]));

    const found: Pattern[] = [];
    const unplaced: number[] = [];
    const suspects: Diagnosis["suspects"] = [];
    for (const [place, chunk] of chunks.entries()) {
      const order = { id: `diagnose/${place}`, items: chunk.length, steps: blamable(brief.program) };
      const grouping = await group(reflector, order, (range) => diagnosisRequest(brief, prompt, chunk, range));
      const indexes = (places: number[]) => pick(chunk, places).map((item) => item.index);
      found.push(...grouping.patterns.map((pattern) => ({ ...pattern, members: indexes(pattern.members) })));
      unplaced.push(...indexes(grouping.unplaced));
      suspects.push(...grouping.suspects.flatMap(({ item, why }) => indexes([item]).map((index) => ({ index, why }))));
    }

    const merged = chunks.length > 1 && found.length > 1 ? await merge(reflector, input, found, room) : found;
    const final = withLeftovers(merged, unplaced);
    return {
      patterns: final.patterns,
      suspects: uniqBy(suspects, (suspect) => suspect.index),
      coverage: {
        errors: input.totalErrors,
        diagnosed: errors.length,
        clipped: items.filter((item) => item.clipped).length,
        unplaced: final.unplaced,
        chunks: chunks.length,
      },
    };
  });
}
