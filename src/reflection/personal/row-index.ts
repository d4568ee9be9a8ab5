/** The personal details of a set of rows, and how the rows use a piece of text. */
import { isEqual, memoize, once, words } from "es-toolkit";
import type { Row } from "../../metrics/row.ts";
import { cellsOf } from "../row-texts.ts";
import { addressesIn } from "./addresses.ts";
import { asianNames } from "./asian-names.ts";
import { contactsIn } from "./contacts.ts";
import type { Detail } from "./detail.ts";
import { type Finder, finderFor, fold, plain } from "./folding.ts";
import { namesIn } from "./names.ts";
import { referencesIn } from "./references.ts";
import { wordReader } from "./words.ts";

/** A copy of anything longer is a copied passage, and would need a huge pattern. */
const MAX_DETAIL_LENGTH = 200;

/** Returns a function that finds every kind of detail in plain text. */
export function detailFinder(): (text: string) => Detail[] {
  const read = wordReader();
  return (text) =>
    [contactsIn(text), addressesIn(text), namesIn(read(text)), asianNames(text), referencesIn(text)]
      .flat()
      .filter((detail) => detail.text.length <= MAX_DETAIL_LENGTH);
}

/** Each text starts with its column's name, because "Customer name" or "Order" says what a cell holds. */
const textsOf = (row: Row): string[] =>
  [...cellsOf(row), ["", row.feedback ?? ""] as const].map(([column, text]) =>
    plain(column ? `${words(column).join(" ")}: ${text}` : text),
  );

function buildIndex(rows: readonly Row[]) {
  const cells = rows.map(textsOf);
  const texts = cells.map((row) => row.join("\n"));
  // Labels and categories repeat.
  const find = memoize(detailFinder());
  const finderOf = memoize(finderFor);
  const details = new Map<string, Detail & { finder: Finder }>();
  /** For each word of a name, the rows in which it is part of one. */
  const namedIn = new Map<string, Set<number>>();
  for (const [row, rowTexts] of cells.entries()) {
    for (const detail of rowTexts.flatMap((text) => find(text))) {
      const id = JSON.stringify(detail);
      const known = details.get(id) ?? { ...detail, finder: finderOf(detail.text) };
      details.set(id, known);
      if (detail.kind !== "person's name") continue;
      for (const stem of known.finder.stems) namedIn.set(stem, (namedIn.get(stem) ?? new Set()).add(row));
    }
  }
  const folded = once(() => texts.map(fold).map((text) => ({ text, joined: text.replaceAll(" ", "") })));
  return {
    texts,
    details: [...details.values()],
    countNaming: (stem: string): number => namedIn.get(stem)?.size ?? 0,
    /** How many rows hold the text, up to `max`. */
    countHolding(text: string, max: number): number {
      const finder = finderFor(text);
      const pattern = finder.pattern();
      let count = 0;
      for (const { text, joined } of folded()) {
        if (finder.stems.every((stem) => joined.includes(stem)) && text.search(pattern) >= 0 && ++count === max) break;
      }
      return count;
    },
  };
}

export type RowIndex = ReturnType<typeof buildIndex>;

let latest: { rows: readonly Row[]; index: RowIndex } | undefined;

/** The latest index is kept, because a run screens many texts against the same rows, and each handler reads them anew. */
export function indexOf(rows: readonly Row[]): RowIndex {
  latest = { rows, index: latest && isEqual(latest.rows, rows) ? latest.index : buildIndex(rows) };
  return latest.index;
}
