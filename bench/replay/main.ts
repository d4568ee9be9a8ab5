/** Prints the tables of "Replayed real scores" in docs/benchmarks.md. An argument names another folder of recordings. */
import { readRecordings } from "./recording.ts";
import { originTable, winnersTable } from "./tables.ts";

const recordings = await readRecordings(process.argv[2]);
console.log(`${winnersTable(recordings)}\n\n${originTable(recordings)}`);
