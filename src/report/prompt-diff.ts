import { type Change, diffArrays, diffLines } from "diff";
import { sumBy } from "es-toolkit";
import { UNSPACED } from "../metrics/text.ts";

/** Text that both prompts have, or else what one has in place of the other's. */
export type Passage = { kept: string } | { removed: string; added: string };

/** The edit length ends the search alike on every machine. The clock is for what that lets through. */
const BOUNDS = { maxEditLength: 1500, timeout: 2000 };
/** With less of the shorter prompt kept, marked changes read worse than the two prompts do. */
const MIN_KEPT = 0.3;
/** A match this short between two changes is chance, such as a lone "the". */
const MAX_CHANCE_BYTES = 5;

const STOPS = ",.;:!?，。、";
/** A word takes the spaces after it. Alone, spaces would match one another in place of the words. */
const WORD = new RegExp(String.raw`${UNSPACED}\p{M}*|[${STOPS}]|(?:(?!${UNSPACED})[^\s${STOPS}])+ *|\s+`, "gu");

type Edit = Pick<Change, "value" | "added" | "removed">;

export const lineEdits = (before: string, after: string): Edit[] | undefined => diffLines(before, after, BOUNDS);

function wordEdits(before: string, after: string): Edit[] | undefined {
  const changes = diffArrays(before.match(WORD) ?? [], after.match(WORD) ?? [], BOUNDS);
  return changes?.map((change) => ({ ...change, value: change.value.join("") }));
}

function passagesOf(edits: readonly Edit[]): Passage[] {
  const passages: Passage[] = [];
  for (const [at, { value, added, removed }] of edits.entries()) {
    const byChance = at > 0 && at < edits.length - 1 && Buffer.byteLength(value.trim()) <= MAX_CHANCE_BYTES;
    if (!added && !removed && !byChance) {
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

/** Word by word, or line by line where that would take too long. Nothing for a prompt that was written afresh. */
export function promptDiff(before: string, after: string): Passage[] | undefined {
  const passages = passagesOf(wordEdits(before, after) ?? lineEdits(before, after) ?? []);
  const kept = sumBy(passages, (passage) => ("kept" in passage ? passage.kept.length : 0));
  return kept > 0 && kept >= MIN_KEPT * Math.min(before.length, after.length) ? passages : undefined;
}
