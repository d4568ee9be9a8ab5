import type { Report } from "./report.ts";
import { promotionSentence } from "./verdict-sentence.ts";

/** The sentence on promotion, with its command apart, to be set as code. */
export function promotionParts({ result, inCloud }: Report): { words: string; command?: string } {
  const sentence = promotionSentence(result, inCloud ? " --cloud" : "");
  const at = sentence.indexOf("espo prompt promote ");
  return at === -1 ? { words: sentence } : { words: sentence.slice(0, at).trimEnd(), command: sentence.slice(at) };
}
