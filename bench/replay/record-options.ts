import { type SearchOptions, searchCommand } from "../real/options.ts";
import { RECORDED_FOLDER } from "./recording.ts";
import { TUNING_TASK_NAMES, type TuningTaskName } from "./sources.ts";

export interface RecordOptions extends SearchOptions {
  tasks: TuningTaskName[];
  recorded: string;
}

/** Throws a `CommanderError` after printing the help or a usage error. */
export function parseRecordOptions(args: string[]): RecordOptions {
  return searchCommand("bench/replay/record-main.ts", TUNING_TASK_NAMES, "the scoring after the search")
    .description("Runs a search, and records every candidate's score on every row. See bench/replay/README.md.")
    .option("--recorded <dir>", "where the recordings go", RECORDED_FOLDER)
    .parse(args, { from: "user" })
    .opts<RecordOptions>();
}
