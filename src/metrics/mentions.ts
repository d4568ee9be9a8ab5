import { placesOf, plain, tidy } from "./text.ts";

interface Mention {
  choice: string;
  start: number;
  end: number;
}

/** How far around a mention its context is read. */
const NEARBY = 40;

const NEGATED = /(?:(?:\b(?:not|neither|nor|rather than|instead of)|n't) (?:an? |the )?|\bnon[- ]|不是?|非)["'*`(]*$/i;
/** Before these words, "A", "I" and "no" are an answer. Before any other, they are ordinary English. */
const VERBS =
  "is|was|would be|seems|appears|sounds|fits|makes|matches|explains|describes|best (?:fits|explains|describes)";
const LINKS = "and|or|but|because|since|as|for|with|it|the|this|here";
const ORDINARY_WORD_FOLLOWS = new RegExp(String.raw`^ (?!(?:${VERBS}|${LINKS})\b)["$]?[a-z\d]`, "i");
const LETTER_IS_ANNOUNCED = /(?:\b(?:answer|option|choice)(?: is)?|答案是?|选项?)[:\s*"'(]*$/i;
/** The text of an option that a reply repeats after its letter, as in "C. Vitamin D". */
const OPTION_TEXT =
  /(?<=(?:^|(?:\banswer(?: is)?|\bchoose|答案是?)[:* ]{0,5})[*(]{0,3}[A-Z][.)]\*{0,2} )[^\n.!?。]+/gim;
const CHANGE_OF_MIND = /\b(?:answer|option|choice|correct|wait|actually|instead|final|so|therefore|but)\b|答案|选/i;

/** `not_supported`, `Not supported` and `not-supported` are one choice. */
export const choiceKey = (choice: string): string => loosen(plain(choice));

/** Lower case with spaces between words. The length is kept, so that an index holds in both texts. */
function loosen(text: string): string {
  return text
    .replace(/\p{Lu}/gu, (upper) => (upper.toLowerCase().length === upper.length ? upper.toLowerCase() : upper))
    .replaceAll("ς", "σ")
    .replace(/(?<=[\p{L}\p{N}])[_-](?=[\p{L}\p{N}])/gu, " ");
}

/** The choices that an answer names, in order. Where names overlap, the first and longest is the one meant. */
export function choicesIn(answer: string, choices: readonly string[]): string[] {
  const whole = choiceKey(answer.replace(/^[*_([]{1,4}|[*_)\]]{1,4}\.?$/g, ""));
  const alone = choices.find((choice) => choiceKey(choice) === whole);
  if (alone !== undefined) return [alone];

  // Markdown must not split a name, as in "**not** supported" or "not\_supported".
  const unmarked = tidy(answer)
    .replaceAll("\\_", "_")
    .replace(/\*{1,3}(\p{L}{2,})\*{1,3}/gu, "$1");
  const text = withoutOptionText(unmarked, choices);
  const loose = loosen(text);
  const mentions = choices
    .flatMap((choice) => {
      const name = loosen(tidy(choice).replace(/(?<=.)[.。]$/, ""));
      return placesOf(name, loose).map((start) => ({ choice, start, end: start + name.length }));
    })
    .sort((a, b) => a.start - b.start || b.end - a.end);

  const named: string[] = [];
  let readTo = 0;
  for (const mention of mentions) {
    if (mention.start < readTo) continue;
    readTo = mention.end;
    if (isMeant(mention, text)) named.push(mention.choice);
  }
  return named;
}

function withoutOptionText(text: string, choices: readonly string[]): string {
  if (!choices.every((choice) => /^[a-z]$/.test(choiceKey(choice)))) return text;
  return text.replace(OPTION_TEXT, (option) => (CHANGE_OF_MIND.test(option) ? option : ""));
}

function isMeant({ start, end }: Mention, text: string): boolean {
  const before = text.slice(Math.max(0, start - NEARBY), start);
  const word = text.slice(start, end);
  const after = text.slice(end, end + NEARBY);
  if (NEGATED.test(before)) return false;
  // Part of a longer name, such as "transfer" in "transfer_fee", or "C" in "C++".
  if (/[\p{L}\p{N}]_$/u.test(before) || /^(?:_[\p{L}\p{N}]|\+|#)/u.test(after)) return false;
  if (/^\d+$/.test(word)) return !/(?:\d[.,/]|(?<!\S)-|\bout of )$/.test(before) && !/^[.,]\d/.test(after);
  if (/^no$/i.test(word)) return !ORDINARY_WORD_FOLLOWS.test(after);
  return !/^[a-z]$/i.test(word) || isLetterMeant(before, word, after);
}

function isLetterMeant(before: string, letter: string, after: string): boolean {
  // Part of "I'd", "B-cell", "U.S.A.", "N/A" or "°C".
  if (/(?:[a-z]['/-]|\b[a-z]\.|°)$/i.test(before) || /^(?:['/-][a-z]|\.[a-z]\b)/i.test(after)) return false;
  const wordFollows = ORDINARY_WORD_FOLLOWS.test(after);
  if (letter === letter.toLowerCase()) {
    const labelsAnOption = /(?:^|\n|[\s*]\(|^\(|\*\*)$/.test(before) && /^[.)*]/.test(after);
    return labelsAnOption || (LETTER_IS_ANNOUNCED.test(before) && !(wordFollows && /[ai]/.test(letter)));
  }
  if (letter === "I") return !wordFollows;
  const startsSentence = /(?:^|[\n.!?:)*"-] ?)$/.test(before);
  return !(letter === "A" && startsSentence && wordFollows);
}
