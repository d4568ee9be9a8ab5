/** ESPO §3.2: every training error ends in exactly one pattern. What does not fit one request is diagnosed in chunks. */
import { sortBy, sumBy, uniqBy } from "es-toolkit";
import { clip } from "../../models/clip.ts";
import { estimateTokens } from "../../models/cost.ts";
import { type Example, sections, showExample, type TaskDescription } from "../../reflection/prompts/evidence.ts";
import { blamable } from "../../reflection/prompts/program.ts";
import { MAX_ROWS_PER_QUESTION, type Reflector, withinContext } from "../../reflection/reflector.ts";
import type { Diagnosis } from "../../run/diagnosis.ts";
import { noDiagnosis, type Pattern } from "../../run/diagnosis.ts";
import { group, MAX_PATTERNS } from "./grouping.ts";
import { DIAGNOSIS_SYSTEM, diagnosisRequest, mergeRequest, showGroups } from "./prompts/diagnose.ts";
import { showPattern } from "./prompts/propose.ts";

export interface DiagnosisInput {
  brief: TaskDescription;
  prompt: string;
  errors: Example[];
  /** How many training errors there are, where `errors` is a sample. */
  totalErrors: number;
}

/** A chunk must hold several errors, or it can show no pattern. */
const MIN_ERRORS_IN_A_CHUNK = 4;
const TAG_TOKENS = 60;
const MIN_ITEM_TOKENS = 40;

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

const itemTokens = (roomTokens: number, items: number) => Math.max(MIN_ITEM_TOKENS, roomTokens / items - TAG_TOKENS);

const pick = <T>(items: readonly T[], places: readonly number[]): T[] => places.flatMap((place) => items[place] ?? []);

/** Merges until at most seven patterns are left. A pattern that the model does not place stays as it is. */
async function merge(reflector: Reflector, input: DiagnosisInput, found: Pattern[], room: number): Promise<Pattern[]> {
  let patterns = found;
  for (let level = 1; level === 1 || patterns.length > MAX_PATTERNS; level++) {
    const share = itemTokens(room, 2 * MAX_PATTERNS);
    const items = patterns.map((pattern) => ({ pattern, text: clip(showPattern(pattern), share) }));
    const merged: Pattern[] = [];
    for (const [place, chunk] of pack(items, room, MAX_ROWS_PER_QUESTION).entries()) {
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
  if (unplaced.length === 0 && bySize.length <= MAX_PATTERNS) return { patterns: bySize, unplaced: 0 };
  const members = [...unplaced, ...bySize.slice(MAX_PATTERNS).flatMap((pattern) => pattern.members)];
  const other = { name: "Other errors", rootCause: "No common cause was found.", fix: "", members };
  return { patterns: [...bySize.slice(0, MAX_PATTERNS), other], unplaced: members.length };
}

export async function diagnoseErrors(reflector: Reflector, input: DiagnosisInput): Promise<Diagnosis> {
  const { brief, prompt, errors } = input;
  if (errors.length === 0) return noDiagnosis(input.totalErrors);
  const groups = brief.labels.map((label) => ({ label, text: "" }));
  const frame = estimateTokens(
    sections(DIAGNOSIS_SYSTEM, diagnosisRequest(brief, prompt, [], { fewest: 3, most: 7 }), showGroups(groups)),
  );

  return withinContext(reflector, async (roomTokens) => {
    const room = Math.max(roomTokens - frame, MIN_ERRORS_IN_A_CHUNK * (MIN_ITEM_TOKENS + TAG_TOKENS));
    const share = itemTokens(room, Math.min(errors.length, MIN_ERRORS_IN_A_CHUNK));
    const items = errors.map((error) => ({
      index: error.index,
      label: brief.labels.find((label) => label === error.row.answer),
      ...showExample(error, share),
    }));
    // What errors have in common is easier to see when they stand together.
    const chunks = pack(items, room, MAX_ROWS_PER_QUESTION).map((chunk) => sortBy(chunk, [({ label = "" }) => label]));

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
