/** Compares the time of espo's search with the shortest time that its calls allow. */
import { markdownTable } from "../markdown-table.ts";
import { criticalPath } from "./critical-path.ts";
import { LATENCIES, memoryCell, SEARCH_ROWS, searchMs, searchPhaseOf, secondsCell, withServer } from "./harness.ts";
import { MAX_CALLS_IN_FLIGHT, runEspo, writeTask } from "./run-optimizer.ts";

export async function search(): Promise<string> {
  const rows: string[][] = [];
  for (const [name, latency] of Object.entries(LATENCIES)) {
    const run = searchPhaseOf(await withServer(latency, (server) => runEspo(server, writeTask(SEARCH_ROWS))));
    const pathMs = criticalPath(run.calls, MAX_CALLS_IN_FLIGHT);
    rows.push([
      name,
      secondsCell(searchMs(run)),
      secondsCell(pathMs),
      (searchMs(run) / pathMs).toFixed(2),
      memoryCell(run),
    ]);
  }
  return markdownTable(["Latency", "Wall time", "Critical path", "Wall time / critical path", "Peak memory"], rows);
}
