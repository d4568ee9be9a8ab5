/**
 * ESPO §3.2: puts every training error in exactly one pattern. If the errors do not fit in one request, they are
 * diagnosed in chunks and the patterns are merged.
 */
import { sortBy, sumBy, uniqBy } from "es-toolkit";
import { clipToTokens } from "../../models/clip.ts";
import { estimateTokens } from "../../models/cost.ts";
import { type Example, joinSections, showExample, type TaskDescription } from "../../reflection/prompts/evidence.ts";
import { blamableSteps } from "../../reflection/prompts/program.ts";
import { MAX_ROWS_PER_QUESTION, type Reflector, withinContext } from "../../reflection/reflector.ts";
import { type Diagnosis, type ErrorPattern, noDiagnosis } from "../../run/diagnosis.ts";
import { askForPatterns, MAX_PATTERNS, MIN_PATTERNS } from "./ask-for-patterns.ts";
import { DIAGNOSIS_SYSTEM, diagnosisRequest, mergeRequest, showErrorsByLabel } from "./prompts/diagnose.ts";
import { showPattern } from "./prompts/propose.ts";

export interface DiagnosisInput {
  taskDescription: TaskDescription;
  prompt: string;
  errors: Example[];
  /** The number of all training errors. `errors` may hold only a sample of them. */
  totalErrors: number;
  /** More about the student and the training rows, to show before the errors. */
  background?: string;
}

/** The model needs several errors in one chunk to see a pattern. */
const MIN_ERRORS_PER_CHUNK = 4;
const TAG_TOKENS = 60;
const MIN_ITEM_TOKENS = 40;

/** Splits the items into chunks of about equal size, so that the last chunk is not a small remainder. */
function splitIntoChunks<T extends { text: string }>(items: T[], roomTokens: number, maxItems: number): T[][] {
  const tokensOf = (item: T) => estimateTokens(item.text) + TAG_TOKENS / 4;
  const chunkCount = Math.ceil(Math.max(sumBy(items, tokensOf) / roomTokens, items.length / maxItems));
  const itemsPerChunk = Math.ceil(items.length / chunkCount);
  const chunks: T[][] = [];
  let usedTokens = 0;
  for (const item of items) {
    const last = chunks.at(-1);
    const fits = last !== undefined && last.length < itemsPerChunk && usedTokens + tokensOf(item) <= roomTokens;
    if (fits) last.push(item);
    else chunks.push([item]);
    usedTokens = (fits ? usedTokens : 0) + tokensOf(item);
  }
  return chunks;
}

const tokensPerItem = (roomTokens: number, itemCount: number) =>
  Math.max(MIN_ITEM_TOKENS, roomTokens / itemCount - TAG_TOKENS);

const itemsAt = <T>(items: readonly T[], indexes: readonly number[]): T[] =>
  indexes.flatMap((index) => items[index] ?? []);

/**
 * Has the model merge patterns once, and then again until at most seven are left or their number stops falling. A
 * pattern that the model omits is kept as it is.
 */
async function mergePatterns(
  reflector: Reflector,
  input: DiagnosisInput,
  found: ErrorPattern[],
  availableTokens: number,
): Promise<ErrorPattern[]> {
  let patterns = found;
  for (let level = 1; level === 1 || patterns.length > MAX_PATTERNS; level++) {
    const maxItemTokens = tokensPerItem(availableTokens, 2 * MAX_PATTERNS);
    const items = patterns.map((pattern) => ({ pattern, text: clipToTokens(showPattern(pattern), maxItemTokens) }));
    const merged: ErrorPattern[] = [];
    for (const [chunkIndex, chunk] of splitIntoChunks(items, availableTokens, MAX_ROWS_PER_QUESTION).entries()) {
      const texts = chunk.map((item) => item.text);
      const question = {
        id: `merge/${level}/${chunkIndex}`,
        items: chunk.length,
        steps: blamableSteps(input.taskDescription.program),
      };
      const grouping = await askForPatterns(reflector, question, (range) =>
        mergeRequest(input.taskDescription, input.prompt, texts, range),
      );
      const membersOf = (indexes: number[]) => itemsAt(chunk, indexes).flatMap((item) => item.pattern.members);
      merged.push(...grouping.patterns.map((pattern) => ({ ...pattern, members: membersOf(pattern.members) })));
      merged.push(...itemsAt(chunk, grouping.unplaced).map((item) => item.pattern));
    }
    if (merged.length >= patterns.length) return merged;
    patterns = merged;
  }
  return patterns;
}

/** Keeps the seven largest patterns, largest first. All remaining errors go into a final "Other errors" pattern. */
function withOtherErrors(found: ErrorPattern[], unplaced: number[]): { patterns: ErrorPattern[]; unplaced: number } {
  const bySize = sortBy(found, [(pattern) => -pattern.members.length]);
  if (unplaced.length === 0 && bySize.length <= MAX_PATTERNS) return { patterns: bySize, unplaced: 0 };
  const members = [...unplaced, ...bySize.slice(MAX_PATTERNS).flatMap((pattern) => pattern.members)];
  const other = { name: "Other errors", rootCause: "No common cause was found.", fix: "", members };
  return { patterns: [...bySize.slice(0, MAX_PATTERNS), other], unplaced: members.length };
}

export async function diagnoseErrors(reflector: Reflector, input: DiagnosisInput): Promise<Diagnosis> {
  const { taskDescription, prompt, errors, background } = input;
  if (errors.length === 0) return noDiagnosis(input.totalErrors);
  const groups = taskDescription.labels.map((label) => ({ label, text: "" }));
  // Measure a request with no errors in it, to know how much room is left for them.
  const overheadTokens = estimateTokens(
    joinSections(
      DIAGNOSIS_SYSTEM,
      diagnosisRequest(taskDescription, prompt, [], { min: MIN_PATTERNS, max: MAX_PATTERNS }, background),
      showErrorsByLabel(groups),
    ),
  );

  return withinContext(reflector, async (roomTokens) => {
    const availableTokens = Math.max(
      roomTokens - overheadTokens,
      MIN_ERRORS_PER_CHUNK * (MIN_ITEM_TOKENS + TAG_TOKENS),
    );
    const maxItemTokens = tokensPerItem(availableTokens, Math.min(errors.length, MIN_ERRORS_PER_CHUNK));
    const items = errors.map((error) => ({
      index: error.index,
      label: taskDescription.labels.find((label) => label === error.row.answer),
      ...showExample(error, maxItemTokens),
    }));
    // Sort each chunk by label: the model sees what errors have in common more easily when they are adjacent.
    const chunks = splitIntoChunks(items, availableTokens, MAX_ROWS_PER_QUESTION).map((chunk) =>
      sortBy(chunk, [({ label = "" }) => label]),
    );

    const found: ErrorPattern[] = [];
    const unplaced: number[] = [];
    const suspects: Diagnosis["suspects"] = [];
    for (const [chunkIndex, chunk] of chunks.entries()) {
      const question = {
        id: `diagnose/${chunkIndex}`,
        items: chunk.length,
        steps: blamableSteps(taskDescription.program),
      };
      const grouping = await askForPatterns(reflector, question, (range) =>
        diagnosisRequest(taskDescription, prompt, chunk, range, background),
      );
      const rowIndexesOf = (indexes: number[]) => itemsAt(chunk, indexes).map((item) => item.index);
      found.push(...grouping.patterns.map((pattern) => ({ ...pattern, members: rowIndexesOf(pattern.members) })));
      unplaced.push(...rowIndexesOf(grouping.unplaced));
      suspects.push(
        ...grouping.suspects.flatMap(({ item, why }) => rowIndexesOf([item]).map((index) => ({ index, why }))),
      );
    }

    const merged =
      chunks.length > 1 && found.length > 1 ? await mergePatterns(reflector, input, found, availableTokens) : found;
    const final = withOtherErrors(merged, unplaced);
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
