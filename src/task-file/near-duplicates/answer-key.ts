import { memoize } from "es-toolkit";
import { goldId, type Row } from "../../metrics/row.ts";
import { foldText } from "../text.ts";
import { KIND, kindOf, tokensOf, wordOf } from "./tokens.ts";

/**
 * Returns a function that gives rows the same key if their answers agree. An answer may repeat its row's reference or
 * name, as `{"queue": "billing", "order": "A-1042"}` does, so those are left out unless they are the whole answer.
 */
export function answerKeys(): (row: Row, input: Int32Array) => string {
  const read = memoize(
    (answer: Row["answer"]) => ({
      whole: foldText(goldId(answer)),
      tokens: tokensOf(typeof answer === "string" ? answer : Object.values(answer).join("\n")),
    }),
    { getCacheKey: goldId },
  );
  return ({ answer }, input) => {
    const { whole, tokens } = read(answer);
    if (tokens.length < 2) return whole;
    const isDetail = (token: number) => kindOf(token) === KIND.reference || kindOf(token) === KIND.name;
    const rest = tokens.filter((token) => !isDetail(token) || !input.includes(token));
    const hasWords = rest.some((token) => kindOf(token) < KIND.number);
    return hasWords && rest.length < tokens.length ? rest.map(wordOf).join(" ") : whole;
  };
}
