/** DSPy's BootstrapFewShot: the student answers training rows, and each row that passes gives a demo for each step. */
import { shuffled } from "../base/random.ts";
import type { Row } from "../metrics/row.ts";
import { type DemoPool, fillWithLabelled } from "./pool.ts";
import type { DemoSet } from "./text.ts";

/** The most rows to try for one demo set. Otherwise a prompt that rarely passes could spend the whole cap on them. */
export const MAX_TRIED_ROWS = 100;

export interface DemoSetPlan {
  /** The indexes of the training rows to try, in order. */
  rowIndexes: number[];
  bootstrapped: number;
  labelled: number;
}

/** One training row for the student to answer. */
export interface Lesson {
  rowIndex: number;
  /** The labelled demos in the student's prompt for this row. They never include the row itself. */
  teacher: DemoSet;
}

/** Looks up one step's input (as a row) and its reply. Returns undefined if the step did not run. */
export type Trace = (step: string) => { row: Row; reply: string } | undefined;

/** Returns a trace for each lesson that passed and undefined for each that failed. The list ends early at the cap. */
export type RunLessons = (lessons: Lesson[]) => Promise<(Trace | undefined)[]>;

export async function bootstrapDemos(
  pools: readonly DemoPool[],
  rows: readonly Row[],
  order: DemoSetPlan,
  random: () => number,
  runLessons: RunLessons,
): Promise<DemoSet> {
  const teacherRows = shuffled(order.rowIndexes, random);
  const teacher = pools.map((pool) => fillWithLabelled(pool, [], teacherRows, order.labelled));
  const couldFit = (rowIndex: number) =>
    pools.some((pool) => rows[rowIndex] && pool.demoOf(rowIndex, rows[rowIndex], "."));
  const untried = order.rowIndexes.filter(couldFit).slice(0, MAX_TRIED_ROWS);

  const found: DemoSet = pools.map(() => []);
  for (let missing = order.bootstrapped; missing > 0 && untried.length > 0; ) {
    // Try only as many rows as there are demos missing, so that this costs no more than trying them one by one.
    const rowIndexes = untried.splice(0, missing);
    const traces = await runLessons(
      rowIndexes.map((rowIndex) => ({
        rowIndex,
        teacher: teacher.map((demos) => demos.filter((demo) => demo.place !== rowIndex)),
      })),
    );
    for (const [lessonIndex, rowIndex] of rowIndexes.entries()) {
      const demos = pools.map((pool) => {
        const stepRun = traces[lessonIndex]?.(pool.step.name);
        return stepRun && pool.demoOf(rowIndex, stepRun.row, stepRun.reply);
      });
      for (const [stepIndex, demo] of demos.entries()) if (demo) found[stepIndex]?.push(demo);
      if (demos.some(Boolean)) missing--;
    }
    if (traces.length < rowIndexes.length) break;
  }

  const fillerRows = shuffled(order.rowIndexes, random);
  return pools.map((pool, stepIndex) => fillWithLabelled(pool, found[stepIndex] ?? [], fillerRows, order.labelled));
}
