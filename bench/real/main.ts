/** Compares espo with the gepa package on real models. See docs/benchmarks.md. */
import { interruptSignal } from "../../cli/interrupt.ts";
import { connectModels } from "../../src/models/connect.ts";
import { exitCodeFor } from "../exit-code.ts";
import { runBenchmark } from "./benchmark.ts";
import { parseRealOptions } from "./options.ts";

try {
  const tables = await runBenchmark(parseRealOptions(process.argv.slice(2)), {
    models: connectModels({ env: process.env }),
    signal: interruptSignal(),
    say: console.error,
  });
  process.stdout.write(tables);
} catch (error) {
  process.exitCode = exitCodeFor(error as Error);
}
