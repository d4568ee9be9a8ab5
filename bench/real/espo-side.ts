/** espo's search on the laptop engine. It gets no test rows: the benchmark tests both sides' prompts alike. */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pick } from "es-toolkit";
import { runOnLaptop } from "../../cli/laptop.ts";
import { RunError } from "../../src/base/errors.ts";
import type { Models } from "../../src/models/port.ts";
import { runState } from "../../src/states/index.ts";
import type { LoadedTask } from "../../src/task/task.ts";
import { counted, emptyTally, type Search } from "./search.ts";

export async function espoSearch(loaded: LoadedTask, models: Models, signal: AbortSignal): Promise<Search> {
  const [student, reflection] = [emptyTally(), emptyTally()];
  const metered: Models = {
    preflight: models.preflight,
    // These tasks send their student no schema.
    send: async (request, options) =>
      counted(request.schema ? reflection : student, await models.send(request, options)),
  };
  // An empty store, so that the run asks for every reply that it needs.
  const home = await mkdtemp(join(tmpdir(), "espo-bench-"));
  const untested = { ...loaded, rows: { ...loaded.rows, test: [] }, mustPass: [] };
  let searched = student;
  const invokeState: typeof runState = (event, ports) => {
    // Later calls are for the report, which shows the errors that the winner fixed.
    if (event.handler === "TallyWins") searched = { ...student };
    return runState(event, ports);
  };
  const result = await runOnLaptop(untested, { home, models: metered, signal, invokeState }).finally(() =>
    rm(home, { recursive: true, force: true }),
  );
  signal.throwIfAborted();
  if (result.verdict === null) throw new RunError(result.error.message);
  const candidates = result.candidates.map((candidate) => pick(candidate, ["prompt", "origin", "validationScore"]));
  return { prompt: result.winner.prompt, student: searched, reflection, candidates };
}
