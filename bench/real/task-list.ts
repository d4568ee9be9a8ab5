/** The benchmark's tasks, in the order of its table. */
import type { RowsPerSplit } from "../paper/sample.ts";
import { readTweets } from "../paper/sets.ts";
import { readClinc, readFacility, readIntents } from "./sources.ts";

const ROWS: RowsPerSplit = { train: 70, validation: 30, test: 200 };
const LABEL_TASK = { rows: ROWS, maxTokens: 20 };

const TASKS = {
  banking: { ...LABEL_TASK, source: readIntents },
  tweet: { ...LABEL_TASK, source: readTweets },
  // The data set has only 200 rows. The token limit leaves room for the longest answer, indented and in a code fence.
  facility: { rows: { ...ROWS, test: 100 }, maxTokens: 100, metricModule: "score.mjs", source: readFacility },
  clinc: { ...LABEL_TASK, source: readClinc },
};

export type TaskName = keyof typeof TASKS;

export const TASK_NAMES = Object.keys(TASKS) as TaskName[];

export const taskNamed = (name: TaskName) => ({
  name,
  template: new URL(`tasks/${name}/`, import.meta.url),
  ...TASKS[name],
});
