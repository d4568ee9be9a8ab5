/** Scripted models for the optimizers from DSPy. The student learns a topic from a rule, or from a demo about it. */
import { hashOf } from "../../src/base/hash.ts";
import {
  currentPromptIn,
  isReflection,
  queueOf,
  ruleFor,
  scriptedStudent,
  TOPICS,
  textOf,
} from "../support/scripted-task.ts";
import { taught, twoStepStudent } from "../support/two-step-task.ts";

export const demosIn = (prompt) =>
  [...prompt.matchAll(/<example_input>\n(.*?)\n<\/example_input>\n<example_reply>\n(.*?)\n<\/example_reply>/gs)].map(
    ([, input, reply]) => ({ input, reply }),
  );

export const asksForNotes = (request) => isReflection(request) && "notes" in request.schema.properties;
export const asksForPrompt = (request) => isReflection(request) && !asksForNotes(request);

export function learningStudent(request) {
  const topic = / about (\w+)/.exec(textOf(request))[1];
  const shown = demosIn(request.system).some(({ input }) => input.includes(` about ${topic}`));
  return shown ? queueOf(topic) : scriptedStudent(request);
}

/** A hash of the whole request picks the topic that the proposal teaches. */
function proposalFor(request, teach) {
  const tag = hashOf(textOf(request));
  const topic = TOPICS[2 + (Number.parseInt(tag.slice(0, 2), 16) % 6)];
  return JSON.stringify({ prompt: `${teach(currentPromptIn(request), topic)}\nEdition ${tag.slice(0, 4)}.` });
}

const models = (student, teach) => (request) => {
  if (asksForNotes(request)) return JSON.stringify({ notes: `Noted ${hashOf(textOf(request)).slice(0, 4)}.` });
  return isReflection(request) ? proposalFor(request, teach) : student(request);
};

export const oneStepModels = models(learningStudent, (prompt, topic) => `${prompt}\n${ruleFor(topic)}`);
export const programModels = models(twoStepStudent, (prompt) => taught(prompt));
