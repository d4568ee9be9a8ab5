import { escapeRegExp } from "es-toolkit";
import { asText, objectsIn, valueAt } from "./json.ts";
import { lastMatch } from "./pattern.ts";
import type { Extraction } from "./settings.ts";
import { quote } from "./text.ts";

/** The reply less its `<think>` blocks. Undefined when one never closes. */
export function withoutThinking(text: string): string | undefined {
  let kept = "";
  let thinking = false;
  for (const [index, part] of text.split(/(<\/?think(?:ing)?>)/i).entries()) {
    if (index % 2 === 0) kept += thinking ? "" : part;
    else if (!part.startsWith("</")) thinking = true;
    else if (thinking) thinking = false;
    // Some chat templates open the block themselves, so the reply holds only its end.
    else kept = "";
  }
  return thinking ? undefined : kept.trim();
}

interface Extractor {
  /** Where the answer is, to follow "The answer is". */
  place: string;
  /** Undefined when the reply has no such place. */
  read(text: string, gold?: string): string | undefined;
  /** Feedback for that case. */
  missing: string;
}

export function extractorFor(extraction: Extraction | undefined): Extractor {
  const empty = "The reply is empty.";
  if (extraction === undefined) return { place: "the whole reply", read: (text) => text, missing: empty };
  if (extraction === "last-line") return { place: "the last line of the reply", read: lastLine, missing: empty };
  if ("tag" in extraction) {
    const tags = `<${extraction.tag}>...</${extraction.tag}>`;
    return {
      place: `the text inside the last ${tags} in the reply`,
      read: (text) => lastTagged(extraction.tag, text),
      missing: `The reply has no ${tags}.`,
    };
  }
  if ("pattern" in extraction) {
    const pattern = `the regular expression /${extraction.pattern}/`;
    return {
      place: `what ${pattern} captures at its last match in the reply`,
      read: (text) => lastMatch(extraction.pattern, text),
      missing: `Nothing in the reply matches ${pattern}.`,
    };
  }
  return {
    place: `the field ${quote(extraction.json)} of the JSON object in the reply`,
    read: (text, gold) => lastField(extraction.json, text, gold),
    missing: `The reply has no valid JSON object with the field ${quote(extraction.json)}.`,
  };
}

/** A closing code fence or a rule is not a line of the answer. */
function lastLine(text: string): string | undefined {
  return text.split(/[\r\n]/).findLast((line) => !/^(?:`{3,}|~{3,}|-{3,}|\$\$|\\\])?$/.test(line.trim()));
}

function lastTagged(tag: string, text: string): string | undefined {
  const marks = [...text.matchAll(new RegExp(String.raw`<(/?)${escapeRegExp(tag)}(?:\s[^<>]*)?>`, "gi"))];
  const at = marks.findLastIndex((mark, index) => mark[1] === "" && marks[index + 1]?.[1] === "/");
  const [open, close] = [marks[at], marks[at + 1]];
  return open && close ? text.slice(open.index + open[0].length, close.index) : undefined;
}

function lastField(path: string, text: string, gold?: string): string | undefined {
  const values = objectsIn(text).map((object) => valueAt(object, path));
  const value = values.findLast((found) => found !== undefined);
  return value === undefined ? undefined : asText(value, gold);
}
