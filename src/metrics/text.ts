/** A character of a script in which spaces do not mark off each word. In Korean, particles join the word before. */
export const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}ー]`;

/** A character that carries on a word in a script with spaces. */
export const IN_WORD = String.raw`(?:(?!${UNSPACED})[\p{L}\p{N}\p{M}])`;

const QUOTE_PAIRS = ['""', "''", "``", "«»", "»«", "‹›", "「」", "『』"];

/** One spelling for characters that read the same. Not NFKC, which would turn `10²` into `102`. */
export function tidy(text: string): string {
  return text
    .replace(/[\u00ad\u200b\u2060\ufeff]/g, "")
    .replace(/[\uff01-\uffee]/g, (wide) => wide.normalize("NFKC"))
    .replace(/[\u2010-\u2013\u2212]/g, "-")
    .replace(/[‘’‚]/g, "'")
    .replace(/[“”„]/g, '"')
    .replace(/\s+/g, (space) => (space.includes("\n") ? "\n" : " "))
    .normalize("NFC")
    .trim();
}

/** Text without case, extra space, outer quotes or a final full stop. Signs and symbols stay. */
export function plain(text: string): string {
  // Going through upper case makes "ß" equal "SS".
  const folded = tidy(text).toLowerCase().toUpperCase().toLowerCase().normalize("NFC").replaceAll("\n", " ");
  const unquoted = withoutQuotes(folded);
  return withoutQuotes(unquoted.replace(/(?<=[^.])[.。।]$/, "").trim());
}

function withoutQuotes(text: string): string {
  let inner = text;
  while (inner.length > 2 && QUOTE_PAIRS.includes(`${inner[0]}${inner.at(-1)}`)) inner = inner.slice(1, -1).trim();
  return inner;
}

const ENDS_IN_WORD = new RegExp(`${IN_WORD}_?$`, "u");
const STARTS_IN_WORD = new RegExp(`^_?${IN_WORD}`, "u");

/** Each index at which `phrase` stands in `text` as whole words. */
export function placesOf(phrase: string, text: string): number[] {
  const places: number[] = [];
  if (phrase === "") return places;
  const [needsStart, needsEnd] = [STARTS_IN_WORD.test(phrase), ENDS_IN_WORD.test(phrase)];
  for (let at = text.indexOf(phrase); at !== -1; at = text.indexOf(phrase, at + 1)) {
    const end = at + phrase.length;
    if (needsStart && ENDS_IN_WORD.test(text.slice(Math.max(0, at - 3), at))) continue;
    if (needsEnd && STARTS_IN_WORD.test(text.slice(end, end + 3))) continue;
    places.push(at);
  }
  return places;
}

/** Text for a message: on one line, in quotes, with control characters escaped, and short. */
export function quote(text: string): string {
  const characters = [...text.trim().replace(/\s+/g, " ")];
  return JSON.stringify(characters.length > 80 ? `${characters.slice(0, 77).join("")}...` : characters.join(""));
}

/** The first few of a list, quoted. */
export function quoteSome(texts: readonly string[], most = 6): string {
  const shown = texts.slice(0, most).map(quote).join(", ");
  return texts.length > most ? `${shown} and ${texts.length - most} more` : shown;
}
