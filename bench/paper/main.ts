/** Reruns the ESPO paper's tables with real models. See docs/paper.md. */
import { espoHome } from "../../cli/environment.ts";
import { interruptSignal } from "../../cli/interrupt.ts";
import { showProgress } from "../../cli/progress.ts";
import { connectModels } from "../../src/models/connect.ts";
import { exitCodeFor } from "../exit-code.ts";
import { parsePaperOptions } from "./options.ts";
import { runSuite } from "./suite.ts";

// Ignore a closed pipe (as with `| head`), so that it cannot stop a run that costs money.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

try {
  const options = parsePaperOptions(process.argv.slice(2));
  const progress = showProgress(process.stderr);
  const tables = await runSuite(options, {
    home: espoHome(),
    models: connectModels({ env: process.env }),
    signal: interruptSignal(),
    onProgress: progress.report,
    showEstimate: (text) => process.stderr.write(text),
  }).finally(progress.close);
  process.stdout.write(tables);
} catch (error) {
  process.exitCode = exitCodeFor(error as Error);
}
