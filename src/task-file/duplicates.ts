/** Merges rows that have the same input, within a file, across files and across splits. */
import { sameGold } from "../metrics/gold.ts";
import type { MetricSpec } from "../metrics/settings.ts";
import { listOf } from "../task/problems.ts";
import { SPLITS, type Split } from "../task/task.ts";
import type { RowEntry } from "./entries.ts";
import type { RowNotes } from "./row-notes.ts";

/** One distinct input, which may appear in several rows. */
interface Input {
  split: Split;
  entry: RowEntry;
  /** The file and line of each row that gives this input a different label. */
  conflicts?: string[];
}

/** For each split, one list of entries per file. Data that will be split by hash is under `train`. */
export type EntriesBySplit = Partial<Record<Split, RowEntry[][]>>;

/**
 * Keeps one entry per input, in the earliest split that has it. Drops an input whose labels conflict within a file or
 * across splits. Between files of one split, the later file's label wins.
 */
export function withoutDuplicates(
  files: EntriesBySplit,
  metric: MetricSpec,
  notes: RowNotes,
): Record<Split, RowEntry[]> {
  const agree = (a: Input, b: Input) => sameGold(metric, a.entry.row.answer, b.entry.row.answer);
  const describePair = (later: Input, first: Input) => `${later.entry.row.source} (also ${first.entry.row.source})`;
  const recordConflict = (first: Input, later: Input) => {
    first.conflicts ??= [];
    for (const source of [later.entry.row.source, ...(later.conflicts ?? [])]) first.conflicts.push(source);
    return first;
  };

  const withinFile = (first: Input, later: Input) => {
    if (!agree(first, later)) return recordConflict(first, later);
    notes.add("duplicate", describePair(later, first));
    if (later.entry.row.feedback) first.entry.row.feedback ??= later.entry.row.feedback;
    return first;
  };
  const acrossFiles = (first: Input, later: Input) => {
    if (!first.conflicts && !later.conflicts && agree(first, later)) return withinFile(first, later);
    if (!later.conflicts) notes.add("relabelled", `${later.entry.row.source} (over ${first.entry.row.source})`);
    // Keep the first row's `split.by` group, so that adding a file never moves a row to another split.
    return { ...later, entry: { ...later.entry, by: first.entry.by } };
  };
  const acrossSplits = (first: Input, later: Input) => {
    if (first.conflicts || later.conflicts || !agree(first, later)) return recordConflict(first, later);
    notes.add(later.split === "test" ? "also-in-search" : "also-in-train", describePair(later, first));
    return first;
  };

  const mergeFile = (split: Split, entries: RowEntry[]) =>
    merge(
      entries.map((entry) => ({ split, entry })),
      withinFile,
    );
  const mergeSplit = (split: Split) =>
    merge(
      (files[split] ?? []).flatMap((file) => mergeFile(split, file)),
      acrossFiles,
    );

  const kept: Record<Split, RowEntry[]> = { train: [], validation: [], test: [] };
  for (const { split, entry, conflicts } of merge(SPLITS.flatMap(mergeSplit), acrossSplits)) {
    if (conflicts) notes.add("conflict", `${entry.row.source} (against ${listOf(conflicts)})`);
    else kept[split].push(entry);
  }
  return kept;
}

function merge(inputs: readonly Input[], combine: (first: Input, later: Input) => Input): Input[] {
  const byKey = new Map<string, Input>();
  for (const input of inputs) {
    const first = byKey.get(input.entry.row.key);
    byKey.set(input.entry.row.key, first ? combine(first, input) : input);
  }
  return [...byKey.values()];
}
