/** Runs espo's search on the laptop engine, with no test rows. The benchmark itself tests both optimizers' winners. */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pick } from "es-toolkit";
import { runOnLaptop } from "../../cli/laptop.ts";
import { withOllamaQueue } from "../../cli/ollama-queue.ts";
import { RunError } from "../../src/base/errors.ts";
import type { Models } from "../../src/models/port.ts";
import type { FinishedResult } from "../../src/results/result.ts";
import { runState } from "../../src/states/index.ts";
import type { LoadedTask } from "../../src/task/task.ts";
import { emptyTally, type MeasuredSearch, tallyReflection, tallyStudent } from "./search.ts";

export interface EspoRun extends Pick<MeasuredSearch, "student" | "reflection"> {
  result: FinishedResult;
  /** The student's calls until the search selected a prompt. `student` also counts those of the accounting. */
  untilSelection: MeasuredSearch["student"];
}

export async function runEspo(loaded: LoadedTask, models: Models, signal: AbortSignal): Promise<EspoRun> {
  const [student, reflection] = [emptyTally(), emptyTally()];
  const countingModels: Models = {
    preflight: models.preflight,
    // In these tasks, only reflection requests have a schema.
    async send(request, options) {
      const reply = await models.send(request, options);
      return request.schema ? tallyReflection(reflection, request, reply) : tallyStudent(student, reply);
    },
  };
  const queuedModels = withOllamaQueue(countingModels);
  // Start with an empty store, so that every reply that the run needs is requested and counted.
  const home = await mkdtemp(join(tmpdir(), "espo-bench-"));
  const withoutTestRows = { ...loaded, rows: { ...loaded.rows, test: [] }, mustPass: [] };
  let [untilSelection, untilTest] = [student, student];
  const invokeState: typeof runState = (event, ports) => {
    if (event.handler === "Account") untilSelection = { ...student };
    // Stop counting here. Later student calls only serve the report, which shows the errors that the winner fixed.
    if (event.evaluation === "test") untilTest = { ...student };
    // The laptop's own models would keep `manual/` requests in the temporary home, where nobody answers or counts them.
    return runState(event, { ...ports, models: queuedModels });
  };
  const result = await runOnLaptop(withoutTestRows, { home, models, signal, invokeState }).finally(() =>
    rm(home, { recursive: true, force: true }),
  );
  signal.throwIfAborted();
  if (result.verdict === null) throw new RunError(result.error.message);
  return { result, student: untilTest, untilSelection, reflection };
}

export async function espoSearch(loaded: LoadedTask, models: Models, signal: AbortSignal): Promise<MeasuredSearch> {
  const { result, student, reflection } = await runEspo(loaded, models, signal);
  const candidates = result.candidates.map((candidate) => pick(candidate, ["prompt", "origin", "validationScore"]));
  return { prompt: result.winner.prompt, student, reflection, candidates };
}
