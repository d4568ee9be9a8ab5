import { countOf, listOf } from "../task/problems.ts";

const rows = (count: number) => countOf(count, "row", "rows");
const inputs = (count: number) => countOf(count, "input", "inputs");

const SENTENCES = {
  "empty-answer": (count) => `Left out ${rows(count)} with an empty answer`,
  "empty-input": (count) => `Left out ${rows(count)} with an empty input`,
  duplicate: (count) => `Merged ${countOf(count, "duplicate row", "duplicate rows")} into the row that came first`,
  relabelled: (count) => `Took the later file's label for ${inputs(count)}`,
  conflict: (count) => `Left out ${inputs(count)} with conflicting labels`,
  "also-in-train": (count) => `Kept ${inputs(count)} out of validation for being in train too`,
  "also-in-search": (count) => `Kept ${inputs(count)} out of test for being in train or validation too`,
  respelled: (count) => `Gave the label of ${rows(count)} its most common spelling`,
} satisfies Record<string, (count: number) => string>;

type Kind = keyof typeof SENTENCES;

/** Collects what happened to rows during loading: one sentence per kind of event, with the rows' locations. */
export class RowNotes {
  readonly #locations = new Map<string, string[]>();

  add(kind: Kind, location: string): void {
    const locations = this.#locations.get(kind) ?? [];
    locations.push(location);
    this.#locations.set(kind, locations);
  }

  sentences(): string[] {
    return Object.entries(SENTENCES).flatMap(([kind, sentence]) => {
      const locations = this.#locations.get(kind);
      return locations ? [`${sentence(locations.length)}: ${listOf(locations, 10)}.`] : [];
    });
  }
}
