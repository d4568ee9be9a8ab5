/** Records real candidates' scores, row by row. See README.md. */
import { interruptSignal } from "../../cli/interrupt.ts";
import { connectModels } from "../../src/models/connect.ts";
import { exitCodeFor } from "../exit-code.ts";
import { recordTasks } from "./record.ts";
import { parseRecordOptions } from "./record-options.ts";

try {
  await recordTasks(parseRecordOptions(process.argv.slice(2)), {
    models: connectModels({ env: process.env }),
    signal: interruptSignal(),
    say: console.error,
  });
} catch (error) {
  process.exitCode = exitCodeFor(error as Error);
}
