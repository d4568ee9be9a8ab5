import { range } from "es-toolkit";
import { seededRandom, shuffled } from "../../base/random.ts";
import type { DemoSetPlan } from "../../demos/bootstrap.ts";
import type { Demo, DemoSet } from "../../demos/text.ts";
import { DEMOS_SHOWN, type MiproSettings } from "./settings.ts";

/**
 * Plans a demo set. Set 0 is empty, set 1 has only labelled demos (if any are allowed), and set 2 bootstraps from the
 * rows in order. The others use a random order and a random number of bootstrapped demos.
 */
export function demoSetPlan(settings: MiproSettings, setIndex: number, rowCount: number, seed: number): DemoSetPlan {
  const { labelled } = settings;
  const maxBootstrapped = settings.bootstrapped === 0 && labelled === 0 ? DEMOS_SHOWN : settings.bootstrapped;
  const rowIndexes = range(rowCount);
  if (setIndex === 0) return { rowIndexes, bootstrapped: 0, labelled: 0 };
  if (setIndex === 1 && labelled > 0) return { rowIndexes, bootstrapped: 0, labelled };
  if (setIndex === 2) return { rowIndexes, bootstrapped: maxBootstrapped, labelled };
  const random = seededRandom(seed, "demo-set", setIndex);
  const bootstrapped = Math.min(maxBootstrapped, 1 + Math.floor(random() * maxBootstrapped));
  return { rowIndexes: shuffled(rowIndexes, random), bootstrapped, labelled };
}

/** The bootstrapped demos to show in the request for proposal N. They come from set N, and then from the next sets. */
export const demosShown = (sets: readonly DemoSet[], proposal: number, step: number): Demo[] =>
  [...sets.slice(proposal), ...sets.slice(0, proposal)]
    .flatMap((set) => set[step] ?? [])
    .filter(({ bootstrapped }) => bootstrapped)
    .slice(0, DEMOS_SHOWN);
