/**
 * A program of two steps over the scripted tickets: `topic` names a ticket's topic, and `route` picks that topic's queue.
 * Each starts out knowing only some topics, and learns another from one sentence in its prompt.
 * Use it as `memoryHarness(twoStepHarness())` or `laptopHarness(twoStepHarness({ optimizer: "gepa" }))`.
 */
import {
  currentPromptIn,
  isAccounting,
  isDiagnosis,
  isReflection,
  isShortening,
  queueOf,
  ruleFor,
  scriptedAccounting,
  TOPICS,
  textOf,
} from "./scripted-task.ts";

export const TOPIC_PROMPT = "Name the topic of the ticket with great care, in one word.";
export const ROUTE_PROMPT = "Route the topic with great care. Reply with one queue: red, green or blue.";

export const STEPS = [
  { name: "topic", prompt: "topic.md", input: "{{text}}" },
  { name: "route", prompt: "route.md", input: "Topic: {{topic}}" },
];

/** Each step fails on its own topics, so both prompts must change for a full score. */
export const UNKNOWN = { topic: TOPICS.slice(2, 5), route: TOPICS.slice(5) };
export const LESSON = { topic: (topic: string) => `Look out for ${topic}.`, route: ruleFor };

export const stepOf = (request) => (textOf(request).startsWith("Topic: ") ? "route" : "topic");

export function twoStepStudent(request) {
  const step = stepOf(request);
  const topic = [...textOf(request).matchAll(step === "topic" ? / about (\w+)/g : /^Topic: (\w+)/g)].at(-1)[1];
  const knows = !UNKNOWN[step].includes(topic) || request.system.includes(LESSON[step](topic));
  if (!knows || !TOPICS.includes(topic)) return "unsure";
  return step === "topic" ? topic : queueOf(topic);
}

/** Adds the missing lessons for `topics` to a prompt of either step. */
export function taught(prompt: string, topics = TOPICS) {
  const step = prompt.startsWith("Name the topic") ? "topic" : "route";
  const lessons = UNKNOWN[step].filter((topic) => topics.includes(topic)).map(LESSON[step]);
  return [prompt, ...lessons.filter((lesson) => !prompt.includes(lesson))].join("\n");
}

/** One pattern for each step that the schema allows and that has an error. */
export function twoStepDiagnosis(request) {
  const errors = [...textOf(request).matchAll(/<error number="(\d+)">.*? about (\w+)/gs)];
  const allowed = request.schema.properties.patterns.items.properties.step?.enum ?? ["route"];
  const blamed = (topic) => allowed.find((step) => UNKNOWN[step].includes(topic)) ?? allowed[0];
  const patterns = allowed.map((step) => ({
    name: `Gaps in ${step}`,
    rootCause: "The prompt says nothing of these topics.",
    step,
    fix: "Name each of them.",
    members: errors.filter(([, , topic]) => blamed(topic) === step).map(([, number]) => Number(number)),
  }));
  return JSON.stringify({ patterns: patterns.filter(({ members }) => members.length > 0), suspectLabels: [] });
}

/** Answers ESPO's requests. A test of another optimizer can build its proposals with `taught`. */
export function twoStepProposal(request) {
  const current = currentPromptIn(request);
  const shorter = isShortening(request);
  return JSON.stringify({ prompt: shorter ? current.replace(" with great care", "") : taught(current) });
}

export function twoStepModels(request) {
  if (isAccounting(request)) return scriptedAccounting(request);
  if (!isReflection(request)) return twoStepStudent(request);
  return isDiagnosis(request) ? twoStepDiagnosis(request) : twoStepProposal(request);
}

export const twoStepHarness = (settings = {}, respond = twoStepModels) => ({
  settings: { prompt: undefined, steps: STEPS, ...settings },
  files: { "topic.md": TOPIC_PROMPT, "route.md": ROUTE_PROMPT },
  respond,
});
