/** A lower bound on an ESPO search's time, from the dependencies between its calls and the limit on calls in flight. */
import { memoize, sumBy, uniq } from "es-toolkit";
import type { LoggedCall } from "./server.ts";

type TimedCall = Pick<LoggedCall, "kind" | "prompt" | "text" | "latencyMs">;

const isTraining = ({ kind, text }: TimedCall) => kind === "student" && text.startsWith("train");
const isValidation = (call: TimedCall) => call.kind === "student" && !isTraining(call);

/** Returns the calls that must finish before `call` can start. `earlier` has the calls that arrived before `call`. */
function dependenciesOf(call: TimedCall, earlier: TimedCall[]): TimedCall[] {
  const proposalCalls = earlier.filter(({ kind, prompt }) => kind === "proposal" && prompt === call.prompt);
  if (isValidation(call)) return proposalCalls;
  // Validation scores decide a round's parents and best candidate. The first proposals do not wait for any.
  const validationCalls = earlier.filter(isValidation);
  const rankingCalls = validationCalls.some(({ prompt }) => prompt !== earlier[0]?.prompt) ? validationCalls : [];
  if (isTraining(call)) return rankingCalls;
  const readsErrors = !call.text.includes("<other_prompt>");
  const earlierTries = earlier.filter(({ kind, text }) => kind === call.kind && call.text.startsWith(`${text}\n`));
  const diagnoses = earlier.filter(({ kind }) => kind === "diagnosis");
  return [...rankingCalls, ...(readsErrors ? earlier.filter(isTraining) : []), ...diagnoses, ...earlierTries];
}

/** Returns the lower bound in milliseconds. `calls` must be in order of arrival. */
export function criticalPath(calls: TimedCall[], maxInFlight: number): number {
  const readyAt: (call: TimedCall) => number = memoize((call: TimedCall) =>
    doneAt(dependenciesOf(call, calls.slice(0, calls.indexOf(call)))),
  );

  /** Returns a lower bound on when `group` finishes. Calls that are ready at or after a time share `maxInFlight`. */
  function doneAt(group: TimedCall[]): number {
    const ends = uniq(group.map((call) => readyAt(call))).map((readyMs) => {
      const later = group.filter((call) => readyAt(call) >= readyMs);
      const latenciesMs = later.map((call) => call.latencyMs);
      const longestQueueMs = Math.ceil(later.length / maxInFlight) * Math.min(...latenciesMs);
      return readyMs + Math.max(...latenciesMs, longestQueueMs, sumBy(later, (call) => call.latencyMs) / maxInFlight);
    });
    return Math.max(0, ...ends);
  }

  return doneAt(calls);
}
