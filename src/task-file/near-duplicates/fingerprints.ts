/**
 * Hashes that a row shares with its near-duplicates. They find a row's copies after the row has left the data.
 * They are stored, so changing how they are computed makes every task forget those copies.
 */
import { sumBy } from "es-toolkit";
import { MIN_SHARED_WORDS } from "./difference.ts";
import { phrasesOf } from "./similar-pairs.ts";
import { hasCapitals, hashWithout, KIND, kindOf, weightOf } from "./tokens.ts";

const PHRASES = 4;
/** In tokens. A script without spaces has several tokens to a word. */
const PHRASE_LENGTH = { spaced: 5, unspaced: 10 };

/** The phrases with the lowest hashes. Two texts that have most phrases in common also share some of these. */
function lowestPhrases(tokens: Int32Array): string[] {
  const spacing = tokens.some((token) => weightOf(token) < 1) ? "unspaced" : "spaced";
  const hashes = new Set(phrasesOf(tokens, [PHRASE_LENGTH[spacing]]));
  return Array.from(Int32Array.from(hashes).sort().subarray(0, PHRASES), (hash) => `phrase ${hash}`);
}

/** There is one kind of fingerprint for each kind of `Difference`. */
export function textFingerprints(tokens: Int32Array): string[] {
  const wordsBefore = (kind: number) => sumBy([...tokens], (token) => (kindOf(token) < kind ? weightOf(token) : 0));
  const words = wordsBefore(KIND.number);
  const isMostlyCaseless = wordsBefore(KIND.name) - wordsBefore(KIND.caseless) > words / 2;
  const hasUnmarkedNames = isMostlyCaseless || !hasCapitals(tokens);
  return [
    ...(words >= MIN_SHARED_WORDS.references ? [`references ${hashWithout(tokens, KIND.reference)}`] : []),
    ...(wordsBefore(KIND.name) >= MIN_SHARED_WORDS.other ? [`names ${hashWithout(tokens, KIND.name)}`] : []),
    ...(hasUnmarkedNames ? lowestPhrases(tokens) : []),
  ];
}
