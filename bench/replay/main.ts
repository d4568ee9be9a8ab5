/** Prints how the searches' rules choose among recorded candidates. An argument names another folder of recordings. */
import { exitCodeFor } from "../exit-code.ts";
import { readRecordings } from "./recording.ts";
import { originTable, winnersTable } from "./tables.ts";

try {
  const recordings = await readRecordings(process.argv[2]);
  console.log(`${winnersTable(recordings)}\n\n${originTable(recordings)}`);
} catch (error) {
  process.exitCode = exitCodeFor(error as Error);
}
