import { sameGold } from "../metrics/gold.ts";
import type { MetricSpec } from "../metrics/settings.ts";
import { listOf } from "../task/problems.ts";
import { SPLITS, type Split } from "../task/task.ts";
import type { Entry } from "./entries.ts";
import type { RowNotes } from "./notes.ts";

/** One input, wherever it stands. */
interface Input {
  split: Split;
  entry: Entry;
  /** Where its other labels are, if it has any. */
  rivals?: string[];
}

/** For each split, the entries of each of its files. Data that is split by hash arrives as `train`. */
export type Files = Partial<Record<Split, Entry[][]>>;

/** One entry for each input, in the earliest split that has it. An input with two labels has none. */
export function withoutDuplicates(files: Files, metric: MetricSpec, notes: RowNotes): Record<Split, Entry[]> {
  const agree = (a: Input, b: Input) => sameGold(metric, a.entry.row.answer, b.entry.row.answer);
  const both = (later: Input, first: Input) => `${later.entry.row.source} (also ${first.entry.row.source})`;
  const clash = (first: Input, later: Input) => {
    first.rivals ??= [];
    for (const source of [later.entry.row.source, ...(later.rivals ?? [])]) first.rivals.push(source);
    return first;
  };

  const withinFile = (first: Input, later: Input) => {
    if (!agree(first, later)) return clash(first, later);
    notes.add("duplicate", both(later, first));
    if (later.entry.row.feedback) first.entry.row.feedback ??= later.entry.row.feedback;
    return first;
  };
  const acrossFiles = (first: Input, later: Input) => {
    if (!first.rivals && !later.rivals && agree(first, later)) return withinFile(first, later);
    if (!later.rivals) notes.add("relabelled", `${later.entry.row.source} (over ${first.entry.row.source})`);
    // The first group stays, so that a new file moves no row.
    return { ...later, entry: { ...later.entry, group: first.entry.group } };
  };
  const acrossSplits = (first: Input, later: Input) => {
    if (first.rivals || later.rivals || !agree(first, later)) return clash(first, later);
    notes.add(later.split === "test" ? "also-in-search" : "also-in-train", both(later, first));
    return first;
  };

  const ofFile = (split: Split, entries: Entry[]) =>
    merge(
      entries.map((entry) => ({ split, entry })),
      withinFile,
    );
  const ofSplit = (split: Split) =>
    merge(
      (files[split] ?? []).flatMap((file) => ofFile(split, file)),
      acrossFiles,
    );

  const kept: Record<Split, Entry[]> = { train: [], validation: [], test: [] };
  for (const { split, entry, rivals } of merge(SPLITS.flatMap(ofSplit), acrossSplits)) {
    if (rivals) notes.add("conflict", `${entry.row.source} (against ${listOf(rivals)})`);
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
