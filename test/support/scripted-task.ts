/** A small harness for driving whole runs: tickets on eight topics, and models scripted to learn a rule for each. */
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { stringify } from "yaml";
import { hashOf } from "../../src/base/hash.ts";
import { STRATEGIES } from "../../src/optimizers/espo/prompts/strategies.ts";
import type { ServerRequest } from "./model-server.ts";

export const TOPICS = ["apples", "boats", "coats", "drums", "eggs", "flags", "gates", "hats"];
const QUEUES = ["red", "green", "blue"];
export const STARTING_PROMPT =
  "You route tickets for a shop with great care. Reply with one queue: red, green or blue.";

export const queueOf = (topic: string) => QUEUES[TOPICS.indexOf(topic) % QUEUES.length];
export const ruleFor = (topic: string) => `Send ${topic} to ${queueOf(topic)}.`;

export function ticketsCsv(split: string, count: number, from = 0) {
  const lines = Array.from({ length: count }, (_, index) => {
    const topic = TOPICS[(from + index) % TOPICS.length];
    return `${split} ticket ${from + index} about ${topic},${queueOf(topic)}`;
  });
  return ["text,answer", ...lines, ""].join("\n");
}

export function taskFiles({ train = 24, validation = 16, test = 40, ...settings }: Record<string, unknown> = {}) {
  const data = { train: "train.csv", validation: "validation.csv", ...(test ? { test: "test.csv" } : {}) };
  return {
    "espo.yaml": stringify({
      name: "routing",
      prompt: "prompt.md",
      data,
      student: "anthropic/claude-haiku-5-5",
      reflection: "anthropic/claude-sonnet-5-6",
      ...settings,
    }),
    "prompt.md": STARTING_PROMPT,
    "train.csv": ticketsCsv("train", Number(train)),
    "validation.csv": ticketsCsv("validation", Number(validation)),
    "test.csv": ticketsCsv("test", Number(test)),
  };
}

/** Creates a folder that is deleted when the test ends. */
export function scratchFolder(files: Record<string, string> = {}) {
  const folder = mkdtempSync(join(tmpdir(), "espo-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  writeFiles(folder, files);
  return folder;
}

export function writeFiles(folder: string, files: Record<string, string>) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

type Request = Pick<ServerRequest, "system" | "messages"> & { schema?: ServerRequest["schema"] };

export const textOf = (request: Request) => request.messages.at(-1).content;
export const isReflection = (request: Request) => request.schema !== undefined;
export const isDiagnosis = (request: Request) => isReflection(request) && "patterns" in request.schema.properties;
export const isProposal = (request: Request) => isReflection(request) && !isDiagnosis(request);
export const isConsolidation = (request: Request) =>
  STRATEGIES.consolidation.instructions.some((instruction) => textOf(request).includes(instruction));
export const currentPromptIn = (request: Request) =>
  /<current_prompt>\n(.*?)\n<\/current_prompt>/s.exec(textOf(request))[1];

/** Answers the first two topics correctly, and any other topic only if the prompt contains its rule. */
export function scriptedStudent(request: Request) {
  const all = `${request.system}\n${textOf(request)}`;
  const topic = / about (\w+)/.exec(textOf(request))[1];
  return TOPICS.indexOf(topic) < 2 || all.includes(ruleFor(topic)) ? queueOf(topic) : "unsure";
}

export function scriptedDiagnosis(request: Request) {
  const numbers = [...textOf(request).matchAll(/<(?:error|pattern) number="(\d+)">/g)].map((match) => Number(match[1]));
  const patterns = [0, 1, 2]
    .map((remainder) => ({
      name: `Pattern ${remainder}`,
      rootCause: "The prompt has no rule for the topic.",
      fix: "Name the topic's queue.",
      members: numbers.filter((number) => number % 3 === remainder),
    }))
    .filter((pattern) => pattern.members.length > 0);
  return JSON.stringify({ patterns, suspectLabels: [] });
}

/** Keeps its parents' rules and adds two, chosen by the request's content. A consolidation only shortens the prompt. */
export function scriptedProposal(request: Request) {
  const text = textOf(request);
  const current = currentPromptIn(request);
  if (isConsolidation(request)) return JSON.stringify({ prompt: current.replace(" with great care", "") });
  const tag = hashOf(text);
  const unknown = TOPICS.slice(2).filter((topic) => !text.includes(ruleFor(topic)));
  const learned = [0, 1].map((digit) => unknown[Number.parseInt(tag[digit], 16) % unknown.length]);
  const rules = TOPICS.filter((topic) => learned.includes(topic) || text.includes(ruleFor(topic))).map(ruleFor);
  return JSON.stringify({ prompt: [current.split("\n")[0], ...rules, `Edition ${tag.slice(0, 4)}.`].join("\n") });
}

export function scriptedModels(request: Request) {
  if (isDiagnosis(request)) return scriptedDiagnosis(request);
  return isProposal(request) ? scriptedProposal(request) : scriptedStudent(request);
}
