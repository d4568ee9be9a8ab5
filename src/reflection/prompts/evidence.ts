/** How the task and its rows are shown to the reflection model. */

import { hintIn } from "../../metrics/mismatch.ts";
import type { Row } from "../../metrics/row.ts";
import { clip } from "../../models/clip.ts";
import { estimateTokens } from "../../models/cost.ts";
import { type ProgramBrief, showProgram } from "./program.ts";

/** What the reflection model is told about the task. All of it comes from the task file and the training rows. */
export interface TaskDescription {
  role: "system" | "user";
  /** The template of the user message, where the prompt is the system prompt. */
  input?: string;
  variables: string[];
  keep: string[];
  scoring: string;
  /** The distinct training answers, where they are few enough to be labels. */
  labels: string[];
  /** Only in a program of several steps. */
  program?: ProgramBrief;
}

/** What one step of a program read, and its reply. */
export interface StepTrace {
  step: string;
  values: Record<string, string>;
  reply: string;
}

/** A training row and what the student made of it. */
export interface Example {
  /** Its place in the training split. */
  index: number;
  row: Row;
  reply: string;
  feedback: string;
  /** Only in a program of several steps: each step that ran. */
  trace?: StepTrace[];
}

/** The example with one step's input and reply. Nothing where the program ended before that step. */
export function seenBy({ trace, ...example }: Example, step: string): Example | undefined {
  if (!trace) return example;
  const own = trace.find((one) => one.step === step);
  return own && { ...example, row: { ...example.row, values: own.values }, reply: own.reply };
}

const OUR_TAGS = /<(\/?(?:error|errors|pattern|patterns|example|input|reply|expected|feedback|note|diagnosis)\b)/gi;

/** Rows are other people's text. They must not be able to close the tag that holds them. */
const inert = (text: string): string => text.replace(OUR_TAGS, "&lt;$1");

/** For such text among our own sentences, where a line of its own would read as ours. */
export const inLine = (text: string): string => inert(text).replace(/\s*\n\s*/g, " ");

function inputOf({ values, history = [] }: Row): string {
  const entries = Object.entries(values);
  const named = entries.length > 1 || history.length > 0;
  return [
    ...history.map(({ role, content }) => `(earlier) ${role}: ${content}`),
    ...entries.map(([name, value]) => (named ? `${name}: ${value}` : value)),
  ].join("\n");
}

type Part = [tag: string, text: string, attribute?: string];

function partsOf({ row, reply, feedback, trace }: Example): Part[] {
  const expected = typeof row.answer === "string" ? row.answer : JSON.stringify(row.answer);
  const replies = trace?.map((one): Part => ["reply", one.reply.trim(), ` step="${one.step}"`]);
  const parts: Part[] = [
    ["input", inputOf(row)],
    ...(replies ?? [["reply", reply.trim()]]),
    ["expected", expected],
    ["feedback", hintIn(feedback, expected, reply)],
    ["note", row.feedback ?? ""],
  ];
  return parts.filter(([tag, text]) => text !== "" || tag === "reply");
}

/** Within about `maxTokens`: short parts stay whole, and the long ones share what is left. */
export function showExample(example: Example, maxTokens: number): { text: string; clipped: boolean } {
  const parts = partsOf(example);
  const sizes = parts.map(([, text]) => estimateTokens(text)).sort((a, b) => a - b);
  let left = maxTokens;
  let share = maxTokens;
  for (const [place, size] of sizes.entries()) {
    share = left / (sizes.length - place);
    if (size > share) break;
    left -= size;
  }
  return {
    text: parts
      .map(([tag, text, attribute = ""]) => `<${tag}${attribute}>${inert(clip(text, share))}</${tag}>`)
      .join("\n"),
    clipped: sizes.some((size) => size > share),
  };
}

/** Joins the sections that are there, with blank lines between. */
export const sections = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join("\n\n");

export function showTask(brief: TaskDescription): string {
  const passesInputThrough = brief.input !== undefined && /^\{\{[^{}]+\}\}$/.test(brief.input.trim());
  const delivery =
    brief.role === "user"
      ? "The prompt is the whole user message, with its placeholders filled from each row."
      : passesInputThrough
        ? "The prompt is the system prompt. Each row's input is the user message."
        : `The prompt is the system prompt. The user message is this fixed template, filled from each row:\n${brief.input}`;
  const shape = brief.program ? showProgram(brief.program) : delivery;
  const labels =
    brief.labels.length > 0 && `The expected answers in the training rows are: ${inLine(brief.labels.join(", "))}`;
  return `<task>\n${[shape, brief.scoring, labels].filter(Boolean).join("\n")}\n</task>`;
}

export const showPrompt = (tag: string, prompt: string): string => `<${tag}>\n${prompt}\n</${tag}>`;
