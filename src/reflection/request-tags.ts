/** Finds tags that a proposal took from the request to the reflection model. The student never sees that request. */
import type { Row } from "../metrics/row.ts";
import { cellsOf } from "./row-texts.ts";

/** These belong only in our requests. Small models sometimes cite them instead of writing out the text. */
const OWN_TAG = /<\/?(?:current_prompt|other_prompt|diagnosis|keep|about_the_data|about_the_step)>/g;

/** Our requests put rows in these, but a prompt may also use them for its own examples, or to frame a variable. */
const ROW_TAG = /<\/?(input|reply|expected|feedback|note|examples?|errors?|patterns?|task)(?:\s[^<>]*)?>/g;

/** "<input></input>", "<input>...</input>" and "between <input> and </input>" enclose nothing. */
function enclosesText(prompt: string, name: string): boolean {
  const pairs = prompt.matchAll(new RegExp(`<${name}(?:\\s[^<>]*)?>(.*?)</${name}>`, "gs"));
  return [...pairs].some(([, text = ""]) => !/^[\s.…`'"]*(?:and[\s`'"]*)?$/.test(text));
}

/** Returns the first such tag. One that the user's prompt, templates or rows have is the user's own. */
export function citedTag(
  prompt: string,
  { original, context = "", rows }: { original: string; context?: string; rows: readonly Row[] },
): string | undefined {
  const isUsers = (name: string) => {
    const hasTag = (text: string) => text.includes(`<${name}`);
    return hasTag(original) || hasTag(context) || rows.some((row) => cellsOf(row).some(([, text]) => hasTag(text)));
  };
  const cited = [...prompt.matchAll(ROW_TAG)].find(([, name = ""]) => !enclosesText(prompt, name) && !isUsers(name));
  return prompt.match(OWN_TAG)?.find((tag) => !original.includes(tag)) ?? (cited && `<${cited[1]}>`);
}
