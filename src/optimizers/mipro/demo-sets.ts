import { range } from "es-toolkit";
import { seededRandom, shuffled } from "../../base/random.ts";
import type { DemoOrder } from "../../demos/bootstrap.ts";
import type { Demo, DemoSet } from "../../demos/text.ts";
import { DEMOS_SHOWN, type MiproSettings } from "./settings.ts";

/** Set 0 is empty, set 1 has labelled rows alone, and set 2 takes the rows in order. The rest vary in order and size. */
export function demoOrder(settings: MiproSettings, set: number, rows: number, seed: number): DemoOrder {
  const { labelled } = settings;
  const most = settings.bootstrapped === 0 && labelled === 0 ? DEMOS_SHOWN : settings.bootstrapped;
  const places = range(rows);
  if (set === 0) return { places, bootstrapped: 0, labelled: 0 };
  if (set === 1 && labelled > 0) return { places, bootstrapped: 0, labelled };
  if (set === 2) return { places, bootstrapped: most, labelled };
  const random = seededRandom(seed, "demo-set", set);
  const bootstrapped = Math.min(most, 1 + Math.floor(random() * most));
  return { places: shuffled(places, random), bootstrapped, labelled };
}

/** What the proposal of this number reads: bootstrapped demos from its own set, and then from the sets that follow. */
export const demosShown = (sets: readonly DemoSet[], proposal: number, step: number): Demo[] =>
  [...sets.slice(proposal), ...sets.slice(0, proposal)]
    .flatMap((set) => set[step] ?? [])
    .filter(({ bootstrapped }) => bootstrapped)
    .slice(0, DEMOS_SHOWN);
