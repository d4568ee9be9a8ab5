/** A lower bound on the default search's time, from the dependencies between its calls and the limit on calls in flight. */
import { groupBy, memoize, sumBy, uniq } from "es-toolkit";
import { firstRungRows, fullRace } from "../../src/optimizers/espo/adaptive/standings.ts";
import type { LoggedCall } from "./server.ts";

type TimedCall = Pick<LoggedCall, "kind" | "prompt" | "text" | "latencyMs">;

const isTraining = ({ kind, text }: TimedCall) => kind === "student" && text.startsWith("train");

/** The rung of each training call: the more rows its prompt has already been scored on, the later the rung. */
function rungsOf(calls: TimedCall[]): Map<TimedCall, number> {
  const byPrompt = Object.values(groupBy(calls.filter(isTraining), ({ prompt }) => `=${prompt}`));
  const trainRows = byPrompt[0]?.length ?? 0;
  const race = fullRace(1, firstRungRows(trainRows, true), trainRows);
  return new Map(
    byPrompt.flatMap((group) => group.map((call, row) => [call, race.findIndex(({ rows }) => row < rows)] as const)),
  );
}

/** Returns the calls that must finish before `call` can start. `earlier` has the calls that arrived before `call`. */
function dependenciesOf(call: TimedCall, earlier: TimedCall[], rungs: Map<TimedCall, number>): TimedCall[] {
  const training = earlier.filter(isTraining);
  if (call.kind !== "student") {
    const earlierTries = earlier.filter(({ kind, text }) => kind === call.kind && call.text.startsWith(`${text}\n`));
    const diagnoses = call.kind === "proposal" ? earlier.filter(({ kind }) => kind === "diagnosis") : [];
    return [...training, ...diagnoses, ...earlierTries];
  }
  const proposals = earlier.filter(({ kind, prompt }) => kind === "proposal" && prompt === call.prompt);
  // No call wrote the starting prompt, and it is scored on every row whatever the others do.
  if (proposals.length === 0) return [];
  const rung = rungs.get(call) ?? Number.POSITIVE_INFINITY;
  return [...proposals, ...training.filter((other) => (rungs.get(other) ?? 0) < rung)];
}

/** Returns the lower bound in milliseconds. `calls` must be in order of arrival. */
export function criticalPath(calls: TimedCall[], maxInFlight: number): number {
  const rungs = rungsOf(calls);
  const readyAt: (call: TimedCall) => number = memoize((call: TimedCall) =>
    doneAt(dependenciesOf(call, calls.slice(0, calls.indexOf(call)), rungs)),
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
