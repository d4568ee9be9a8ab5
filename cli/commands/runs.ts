import pLimit from "p-limit";
import { dollars } from "../../src/base/format.ts";
import { safeName } from "../../src/task/name.ts";
import type { Backend } from "../backend.ts";
import { type ListedRun, readRuns, standingOf } from "../run-list.ts";
import { oneLine, printJson, table } from "../terminal.ts";

const LOOKUPS_AT_ONCE = 8;

/** In the user's time zone. Swedish happens to write it as 2026-12-31 23:59. */
const localTime = (iso: string) => new Date(iso).toLocaleString("sv-SE", { dateStyle: "short", timeStyle: "short" });

function tableOf(runs: ListedRun[]): string {
  const rows = runs.map(({ runId, name, kind, createdAt, status, verdict, costUsd }) =>
    [
      runId,
      kind === "run" ? name : `${name} (drift check)`,
      localTime(createdAt),
      status,
      verdict ?? "-",
      dollars(costUsd),
    ].map(oneLine),
  );
  return table([["run", "task", "created", "status", "verdict", "cost"], ...rows], 5).join("\n");
}

export async function runsCommand(
  place: Backend,
  name: string | undefined,
  { json }: { json?: boolean },
): Promise<void> {
  const all = await readRuns(place);
  // A task may be named as its folder or its file writes it.
  const spellings = name === undefined ? undefined : [name, safeName(name)].map((text) => text.toLowerCase());
  const wanted = all.filter((run) => spellings?.includes(run.name.toLowerCase()) ?? true);
  const runs = await pLimit(LOOKUPS_AT_ONCE).map(wanted, (run) => standingOf(place, run));

  if (json) printJson({ runs });
  else if (runs.length > 0) process.stdout.write(`${tableOf(runs)}\n`);
  else {
    const tasks = [...new Set(all.map((run) => run.name))];
    const others = tasks.length > 0 ? ` These tasks have runs: ${tasks.join(", ")}.` : "";
    const text = `No runs${name === undefined ? "" : ` of "${name}"`} in ${place.label}.${others}`;
    process.stdout.write(`${oneLine(text)}\n`);
  }
}
