/** Finds the numbers written in a text, in many formats and scripts. */
import { normalizeCharacters, WORD_CHARACTER } from "./text.ts";

export interface WrittenNumber {
  text: string;
  /** The value with any scale such as `%` or "million" applied: 0.05 for "5%". */
  value: number;
  /** The value without the scale: 5 for "5%". */
  unscaledValue: number;
  /** Whether the number is the second half of a range such as `5-10`. */
  endsRange: boolean;
}

const SCALES: Record<string, number> = {
  "%": 0.01,
  percent: 0.01,
  "per cent": 0.01,
  thousand: 1e3,
  million: 1e6,
  billion: 1e9,
  trillion: 1e12,
  万: 1e4,
  萬: 1e4,
  亿: 1e8,
  億: 1e8,
};

const NUMBER = new RegExp(
  [
    // A dash after a word or a number is not a minus sign, and the 2 of "CO2" or "m^2" is not an answer.
    String.raw`(?:(?<!${WORD_CHARACTER}|[%)-])(?<minus>-)\p{Sc}?|(?<!${WORD_CHARACTER}|\^[-{]?)|(?<=\b(?:usd|eur|gbp|rs)))`,
    String.raw`(?:(?:(?<whole>\d+) )?(?<!/)(?<top>\d+) ?/ ?(?<bottom>[1-9]\d*)(?![\d/]|\.\d)`,
    String.raw`|(?<digits>\d+(?:[.,]\d+)*|(?<!\.)\.\d+)(?:(?:e| ?[x×*] ?10\^\{?)(?<power>[-+]?\d+))?)`,
    `(?: ?(?<scale>${Object.keys(SCALES).join("|")})(?![a-z]))?`,
  ].join(""),
  "giu",
);

/** Every number in a text, in order. */
export function numbersIn(written: string): WrittenNumber[] {
  const text = inPlainDigits(written);
  return [...text.matchAll(NUMBER)].flatMap((match) => {
    const { minus, whole = "0", top, bottom, digits, power = "0", scale = "" } = match.groups ?? {};
    const magnitudes =
      digits === undefined
        ? [Number(whole) + Number(top) / Number(bottom)]
        : readDigits(digits).map((decimal) => Number(`${decimal}e${power}`));
    const before = text.slice(Math.max(0, match.index - 40), match.index);
    const endsRange = /(?:\d%?[-~〜]|\bbetween \p{Sc}?-?[\d.,]+%? and )\p{Sc}?$/iu.test(before);
    return magnitudes.filter(Number.isFinite).map((magnitude): WrittenNumber => {
      const unscaledValue = minus ? -magnitude : magnitude;
      const value = unscaledValue * (SCALES[scale.toLowerCase()] ?? 1);
      return { text: magnitudes.length > 1 ? String(magnitude) : match[0], value, unscaledValue, endsRange };
    });
  });
}

/** Reads digits with commas and points as one number if some convention allows it, and otherwise as a list. */
function readDigits(digits: string): string[] {
  if (/^\d*\.?\d+$/.test(digits)) return [digits];
  if (/^[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d+)?$/.test(digits)) return [digits.replaceAll(",", "")];
  if (/^(?:[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?|\d+,\d+)$/.test(digits)) {
    return [digits.replaceAll(".", "").replace(",", ".")];
  }
  return digits.split(digits.includes(",") ? "," : ".");
}

/** Converts other scripts' digits, LaTeX, Markdown emphasis and digits grouped by spaces to plain notation. */
function inPlainDigits(text: string): string {
  return normalizeCharacters(text)
    .replace(/(?![0-9])\p{Nd}/gu, digitValue)
    .replace(/(?<=\d)(?=[¼-¾⅐-⅞]|\\[dt]?frac)/g, " ")
    .replace(/[¼-¾⅐-⅞]/g, (fraction) => fraction.normalize("NFKC"))
    .replaceAll("⁄", "/")
    .replaceAll("٫", ".")
    .replace(/\{,\}|٬/g, ",")
    .replace(/\\[,!]|\\(?=[$%])|\*\*/g, "")
    .replace(/\\times/g, "×")
    .replace(/\\[dt]?frac\{(-?\d+)\}\{(\d+)\}/g, "$1/$2")
    .replace(/(?<![\d.,])[1-9]\d{0,2}(?:[ ']\d{3})+(?![\d/])/g, (grouped) => grouped.replace(/\D/g, ""));
}

/** Unicode stores each script's digits in order from zero to nine, so count the digits before this one. */
function digitValue(digit: string): string {
  const code = digit.codePointAt(0) ?? 0;
  let before = 0;
  while (/\p{Nd}/u.test(String.fromCodePoint(code - before - 1))) before++;
  return String(before % 10);
}
