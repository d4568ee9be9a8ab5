/** Compares espo with the gepa package on real models. See docs/benchmarks.md. */
import { interruptSignal } from "../../cli/interrupt.ts";
import { connectModels } from "../../src/models/connect.ts";
import { exitCodeFor } from "../exit-code.ts";
import { runBenchmark } from "./benchmark.ts";
import { parseRealOptions, parseSummaryFolder } from "./options.ts";
import { writeSummary } from "./summary.ts";

function run(args: string[]): Promise<string> {
  if (args[0] === "summary") return writeSummary(parseSummaryFolder(args.slice(1)));
  return runBenchmark(parseRealOptions(args), {
    models: connectModels({ env: process.env }),
    signal: interruptSignal(),
    say: console.error,
  });
}

try {
  process.stdout.write(await run(process.argv.slice(2)));
} catch (error) {
  process.exitCode = exitCodeFor(error as Error);
}
