/** The rows and scores that a version's drift checks are compared with. They are chosen once, so a slow fall adds up. */
import { maxBy } from "es-toolkit";
import { findSnapshot } from "../run/snapshot.ts";
import { taskKey } from "../store/keys.ts";
import type { Records, Stores } from "../store/ports.ts";
import { putOnce } from "../store/update.ts";
import type { Split } from "../task/task.ts";
import { listEvidence, type PromptVersion } from "../versions/versions.ts";

/** Even a fall on every one of nine rows has p = 1/512. */
export const MIN_ROWS = 10;
/** Bounds the weekly bill. A run's rows are in a seeded order, so its first ones are a fair sample. */
const MAX_ROWS = 1000;

export interface Reference {
  /** The run whose frozen task and rows each check uses. */
  sourceId: string;
  split: Split;
  rows: number;
  /** Who has the reference scores: that run, or the first check. Absent until there are any. */
  scoredBy?: string;
  /** The check that reported a fall from which the score has not recovered. */
  fallenAt?: string;
}

export const referenceKey = (name: string, version: number) => taskKey(name, "reference", version);

export async function findReference(records: Records, name: string, version: number): Promise<Reference | undefined> {
  return (await records.get<Reference>(referenceKey(name, version)))?.value;
}

async function choose(
  { records, files }: Stores,
  name: string,
  version: PromptVersion,
): Promise<Reference | undefined> {
  const tested = (await listEvidence(records, name)).findLast(
    (evidence) => evidence.version === version.version && evidence.testRows >= MIN_ROWS,
  );
  if (tested) {
    return {
      sourceId: tested.runId,
      split: "test",
      rows: Math.min(MAX_ROWS, tested.testRows),
      scoredBy: tested.runId,
    };
  }
  // A prompt is compared only with itself, so rows that it was chosen on serve as well as test rows.
  const counts = (await findSnapshot(files, version.runId))?.rows;
  const split = counts && maxBy(["test", "validation", "train"] as const, (split) => counts[split]);
  if (!split || counts[split] < MIN_ROWS) return undefined;
  return { sourceId: version.runId, split, rows: Math.min(MAX_ROWS, counts[split]) };
}

/** Nothing for a version with too few rows. */
export async function referenceFor(
  stores: Stores,
  name: string,
  version: PromptVersion,
): Promise<Reference | undefined> {
  const known = await findReference(stores.records, name, version.version);
  if (known) return known;
  const chosen = await choose(stores, name, version);
  return chosen && putOnce(stores.records, referenceKey(name, version.version), chosen);
}
