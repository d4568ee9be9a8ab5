/** The checks that a proposal passes before any money is spent on scoring it. */

import { difference } from "es-toolkit";
import type { Row } from "../metrics/row.ts";
import { placesOf, plain, quoteSome } from "../metrics/text.ts";
import type { Rejection } from "../run/candidate.ts";
import { hasStepHeading } from "../task/program.ts";
import { isDuplicate, lengthOf } from "../task/prompt-text.ts";
import { variablesOf } from "../task/template.ts";
import { findCopy } from "./copied-text.ts";

export interface Screen {
  /** The user's own prompt, which sets the variables. */
  original: string;
  /** Every prompt that the run already has. */
  known: readonly string[];
  keep: readonly string[];
  /** The training rows, which are all that reflection has seen. */
  rows: readonly Row[];
  labels: readonly string[];
  /** The reply goes on to a later step, and is not the answer. */
  passesOn?: boolean;
  maxLength?: number;
}

const braced = (names: string[]): string => names.map((name) => `{{${name}}}`).join(", ");

/** The tags that only our requests have a use for. Small models point at them in place of writing the prompt out. */
const REQUEST_TAG = /<\/?(?:current_prompt|other_prompt|diagnosis|keep)>/g;

/** Our requests' name for the model. In a prompt it is a note about the run, unless the task is about students. */
function speaksOfStudent(prompt: string, { original, rows }: Screen): boolean {
  const texts = () => [original, ...rows.flatMap(({ values }) => Object.values(values))];
  return /\bthe student\b/i.test(prompt) && !texts().some((text) => /student|pupil|learner|teacher|essay/i.test(text));
}

/** A list that misses a label hides it from the student, and a few validation rows may never show that. */
function lostLabels(prompt: string, { original, labels, passesOn }: Screen): string[] {
  if (passesOn) return [];
  // Letters and numbers are often given as a range.
  const names = labels.filter((label) => !/^([a-z]|[-+]?[\d.]+)$/i.test(label.trim()));
  const namedIn = (text: string) => {
    const words = plain(text);
    return names.filter((label) => placesOf(plain(label), words).length > 0);
  };
  const named = namedIn(prompt);
  return named.length > 1 ? difference(namedIn(original), named) : [];
}

export const copyIn = (prompt: string, { rows, original, labels }: Screen) =>
  findCopy(prompt, rows, [original, ...labels]);

export function screenProposal(prompt: string, screen: Screen): Rejection | undefined {
  if (prompt.trim() === "") return { kind: "empty", reason: "The prompt was empty." };
  if (isDuplicate(prompt, screen.known)) {
    return { kind: "duplicate", reason: "It repeated a prompt that already exists, word for word." };
  }

  if (hasStepHeading(prompt) && !hasStepHeading(screen.original)) {
    return { kind: "malformed", reason: "It held a line that names a step. Give one step's prompt alone." };
  }

  const lost = difference(variablesOf(screen.original), variablesOf(prompt));
  if (lost.length > 0) return { kind: "variables", reason: `It lost ${braced(lost)}.` };
  const invented = difference(variablesOf(prompt), variablesOf(screen.original));
  if (invented.length > 0) return { kind: "variables", reason: `It added ${braced(invented)}, which nothing fills.` };

  const tag = prompt.match(REQUEST_TAG)?.find((tag) => !screen.original.includes(tag));
  if (tag)
    return { kind: "malformed", reason: `It held the tag ${tag} from the request, which the student never sees.` };

  if (speaksOfStudent(prompt, screen)) {
    return { kind: "malformed", reason: 'It spoke about "the student", in place of giving direct instructions.' };
  }

  const missing = screen.keep.find((passage) => !prompt.includes(passage));
  if (missing !== undefined)
    return { kind: "keep", reason: `It did not hold this passage word for word: "${missing}"` };

  const unlisted = lostLabels(prompt, screen);
  if (unlisted.length > 0) {
    return { kind: "labels", reason: `It named other answers, but left out ${quoteSome(unlisted, 20)}.` };
  }

  if (screen.maxLength !== undefined && lengthOf(prompt) > screen.maxLength) {
    return {
      kind: "longer",
      reason: `It had ${lengthOf(prompt)} characters, and may have ${screen.maxLength} at most.`,
    };
  }

  const copy = copyIn(prompt, screen);
  return (
    copy && { kind: "copied", reason: `It copied ${copy.kind.startsWith("e") ? "an" : "a"} ${copy.kind} from a row.` }
  );
}
