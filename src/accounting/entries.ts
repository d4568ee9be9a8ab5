/** The sentences of the starting prompt, each with what became of it in a new prompt. */
import { groupBy, pull } from "es-toolkit";
import type { Passage } from "../reflection/passages.ts";
import { type Sentence, sentenceKey, sentencesOf } from "./sentences.ts";
import { isLayout } from "./wording.ts";

export interface Entry extends Sentence {
  fate: "said" | "lost" | "contradicted" | "remark" | "layout";
  /** The sentences of the new prompt that say it, in order. */
  saidIn: Passage[];
  /** The locations of the training rows that contradict it. */
  rows?: string[];
  /** True if the reflection model called it contradicted, but the rows did not bear that out. */
  isDisputed?: boolean;
}

const LONE_PLACEHOLDER = /^\{\{[^{}]+\}\}$/;

const scopeOf = ({ under = "" }: Sentence) => sentenceKey(under);

/**
 * Pairs each old sentence with a copy of its own. The same words under another of the old headings are no copy, because
 * a topic under "Allowed" is not the one that stood under "Forbidden".
 */
function copiesOf(old: readonly Sentence[], newSentences: readonly Sentence[]): Map<Sentence, Sentence> {
  const keyOf = ({ text }: Sentence) => `=${sentenceKey(text)}`;
  const unused = groupBy(newSentences, keyOf);
  const oldScopes = new Set(old.map(scopeOf).filter(Boolean));
  const copies = new Map<Sentence, Sentence>();
  for (const isStrict of [true, false]) {
    for (const sentence of old.filter((sentence) => !copies.has(sentence))) {
      const fits = (copy: Sentence) =>
        isStrict ? scopeOf(copy) === scopeOf(sentence) : !sentence.under || !oldScopes.has(scopeOf(copy));
      const alike = unused[keyOf(sentence)] ?? [];
      const copy = alike.find(fits);
      if (copy) copies.set(sentence, copy);
      pull(alike, copy ? [copy] : []);
    }
  }
  return copies;
}

/** Finds the sentences that `prompt` holds word for word. Every other one starts as lost. */
export function entriesFor(original: string, prompt: string): Entry[] {
  const [old, newSentences] = [sentencesOf(original), sentencesOf(prompt)];
  const copies = copiesOf(old, newSentences);
  return old.map((sentence, index) => {
    // A lone placeholder may now stand within a sentence. Putting it back would send the input twice.
    const holder =
      LONE_PLACEHOLDER.test(sentence.text) && newSentences.find(({ text }) => text.includes(sentence.text));
    const copy = copies.get(sentence) ?? holder;
    if (copy) return { ...sentence, fate: "said", saidIn: [copy] };
    return { ...sentence, fate: isLayout(sentence.text, old[index + 1]?.text) ? "layout" : "lost", saidIn: [] };
  });
}

export const lostAmong = (entries: readonly Entry[]): Entry[] => entries.filter(({ fate }) => fate === "lost");
