/** DSPy's BootstrapFewShot: the student solves training rows, and each step of a passing run becomes a demo. */
import { shuffled } from "../base/random.ts";
import type { Row } from "../metrics/row.ts";
import { filledUp, type StepPool } from "./pool.ts";
import type { DemoSet } from "./text.ts";

/** A prompt that passes on so few of them would otherwise spend the cap here. */
export const MAX_TRIED_ROWS = 100;

export interface DemoOrder {
  /** The training rows to try, in order. */
  places: number[];
  bootstrapped: number;
  labelled: number;
}

export interface Lesson {
  place: number;
  /** The labelled demos that the student has before it. Never the row itself. */
  teacher: DemoSet;
}

/** What a step read, as a row, and its reply. */
export type Trace = (step: string) => { row: Row; reply: string } | undefined;

/** Gives a trace for each lesson that passed, and fewer results than lessons when the money ran out. */
export type Teach = (lessons: Lesson[]) => Promise<(Trace | undefined)[]>;

export async function bootstrapDemos(
  pools: readonly StepPool[],
  rows: readonly Row[],
  order: DemoOrder,
  random: () => number,
  teach: Teach,
): Promise<DemoSet> {
  const sample = shuffled(order.places, random);
  const teacher = pools.map((pool) => filledUp(pool, [], sample, order.labelled));
  const couldFit = (place: number) => pools.some((pool) => rows[place] && pool.demoOf(place, rows[place], "."));
  const waiting = order.places.filter(couldFit).slice(0, MAX_TRIED_ROWS);

  const found: DemoSet = pools.map(() => []);
  for (let missing = order.bootstrapped; missing > 0 && waiting.length > 0; ) {
    // No more at once than are missing, so exactly those rows are paid for that trying them in turn would reach.
    const places = waiting.splice(0, missing);
    const traces = await teach(
      places.map((place) => ({ place, teacher: teacher.map((demos) => demos.filter((one) => one.place !== place)) })),
    );
    for (const [turn, place] of places.entries()) {
      const demos = pools.map((pool) => {
        const seen = traces[turn]?.(pool.step.name);
        return seen && pool.demoOf(place, seen.row, seen.reply);
      });
      for (const [at, demo] of demos.entries()) if (demo) found[at]?.push(demo);
      if (demos.some(Boolean)) missing--;
    }
    if (traces.length < places.length) break;
  }

  const fillers = shuffled(order.places, random);
  return pools.map((pool, at) => filledUp(pool, found[at] ?? [], fillers, order.labelled));
}
