import { type Change, diffArrays, diffLines } from "diff";
import { sumBy } from "es-toolkit";
import { UNSPACED_CHARACTER } from "../metrics/text.ts";

/** Either text that both prompts share, or text that was removed together with its replacement. */
export type Passage = { kept: string } | { removed: string; added: string };

/**
 * When to give up on a diff. `maxEditLength` is the main limit, because it acts the same on every machine. The timeout,
 * in milliseconds, stops diffs that are still slow.
 */
const DIFF_LIMITS = { maxEditLength: 1500, timeout: 2000 };
/** If less of the shorter prompt than this is kept, the two full prompts are easier to read than a diff. */
const MIN_KEPT_SHARE = 0.3;
/** A match this short between two changes is a coincidence, such as a lone "the", and is merged into the change. */
const MAX_COINCIDENCE_BYTES = 5;

const PUNCTUATION = ",.;:!?，。、";
/** A word includes the spaces after it. Otherwise the diff would align the spaces instead of the words. */
const WORD = new RegExp(
  String.raw`${UNSPACED_CHARACTER}\p{M}*|[${PUNCTUATION}]|(?:(?!${UNSPACED_CHARACTER})[^\s${PUNCTUATION}])+ *|\s+`,
  "gu",
);

type Edit = Pick<Change, "value" | "added" | "removed">;

export const lineEdits = (before: string, after: string): Edit[] | undefined => diffLines(before, after, DIFF_LIMITS);

function wordEdits(before: string, after: string): Edit[] | undefined {
  const changes = diffArrays(before.match(WORD) ?? [], after.match(WORD) ?? [], DIFF_LIMITS);
  return changes?.map((change) => ({ ...change, value: change.value.join("") }));
}

function passagesOf(edits: readonly Edit[]): Passage[] {
  const passages: Passage[] = [];
  for (const [index, { value, added, removed }] of edits.entries()) {
    const isCoincidence =
      index > 0 && index < edits.length - 1 && Buffer.byteLength(value.trim()) <= MAX_COINCIDENCE_BYTES;
    if (!added && !removed && !isCoincidence) {
      passages.push({ kept: value });
      continue;
    }
    const last = passages.at(-1);
    const change = last && "added" in last ? last : { removed: "", added: "" };
    if (change !== last) passages.push(change);
    if (!added) change.removed += value;
    if (!removed) change.added += value;
  }
  return passages;
}

/** Diffs by word, or by line if that exceeds DIFF_LIMITS. Returns undefined when the prompts share too little. */
export function promptDiff(before: string, after: string): Passage[] | undefined {
  const passages = passagesOf(wordEdits(before, after) ?? lineEdits(before, after) ?? []);
  const kept = sumBy(passages, (passage) => ("kept" in passage ? passage.kept.length : 0));
  return kept > 0 && kept >= MIN_KEPT_SHARE * Math.min(before.length, after.length) ? passages : undefined;
}
