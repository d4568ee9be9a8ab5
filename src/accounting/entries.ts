/** The sentences of the starting prompt, each with what became of it in a new prompt. */
import type { Passage } from "../reflection/passages.ts";
import { sentenceKey, sentencesOf } from "./sentences.ts";
import { isLayout } from "./wording.ts";

export interface Entry extends Passage {
  fate: "said" | "lost" | "contradicted" | "remark" | "layout";
  /** The sentences of the new prompt that say it, in order. */
  saidIn: Passage[];
  /** The locations of the training rows that contradict it. */
  rows?: string[];
}

const LONE_PLACEHOLDER = /^\{\{[^{}]+\}\}$/;

/** Finds the sentences that `prompt` holds word for word. Every other one starts as lost. */
export function entriesFor(original: string, prompt: string): Entry[] {
  const newSentences = sentencesOf(prompt);
  const keys = newSentences.map(({ text }) => sentenceKey(text));
  let position = 0;
  return sentencesOf(original).map((sentence) => {
    const key = sentenceKey(sentence.text);
    // Of several copies, take the next, so that a lost sentence goes back after the right one.
    const index = keys.includes(key, position) ? keys.indexOf(key, position) : keys.indexOf(key);
    // A placeholder on a line of its own may now stand within a sentence. Putting it back would send the input twice.
    const holder =
      LONE_PLACEHOLDER.test(sentence.text) && newSentences.find(({ text }) => text.includes(sentence.text));
    const copy = newSentences[index] ?? holder;
    if (!copy) return { ...sentence, fate: isLayout(sentence.text) ? "layout" : "lost", saidIn: [] };
    position = newSentences.indexOf(copy) + 1;
    return { ...sentence, fate: "said", saidIn: [copy] };
  });
}

export const lostAmong = (entries: readonly Entry[]): Entry[] => entries.filter(({ fate }) => fate === "lost");
