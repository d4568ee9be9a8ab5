import { currentPromptIn, isReflection, textOf } from "../../support/scripted-task.ts";
import { stepOf, taught, twoStepHarness, twoStepStudent } from "../../support/two-step-task.ts";

export const proposing = (prompt) => JSON.stringify({ prompt });

/** An improved first step gets apples wrong, so the starting program stays best on a row and can be a parent twice. */
export function forgetfulModels(request) {
  if (isReflection(request)) return proposing(taught(currentPromptIn(request)));
  const forgot = stepOf(request) === "topic" && request.system.includes("Look out") && /apples/.test(textOf(request));
  return forgot ? "unsure" : twoStepStudent(request);
}

/** Its budget pays for the starting program, two accepted mutations and a merge. */
export const mergingHarness = (settings = {}) =>
  twoStepHarness(
    {
      train: 8,
      validation: 8,
      test: 16,
      seed: 2,
      optimizer: { name: "gepa", minibatch: 8, metricCalls: 57 },
      ...settings,
    },
    forgetfulModels,
  );
