import { CommanderError } from "commander";
import { EXIT } from "../cli/environment.ts";
import { terminalSafe } from "../cli/terminal.ts";

/** Returns the exit code, and prints the error unless it is an interruption or commander has already printed it. */
export function exitCodeFor(error: Error): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.finished : EXIT.badInput;
  if (error.name === "AbortError") return EXIT.interrupted;
  process.stderr.write(`${terminalSafe(error.message)}\n`);
  return ["InputError", "UnusableModel"].includes(error.name) ? EXIT.badInput : EXIT.failed;
}
