import { type Progress, readProgress } from "../../src/aws/progress.ts";
import { dollars } from "../../src/base/format.ts";
import type { CheckResult } from "../../src/drift/result.ts";
import type { Result } from "../../src/results/result.ts";
import { readResult } from "../../src/results/result-file.ts";
import { folderFiles } from "../../src/store/folder-files.ts";
import { prepareHome } from "../../src/store/home.ts";
import { resultsPath } from "../../src/store/keys.ts";
import type { Backend, BackendOptions } from "../backend.ts";
import { checkFacts } from "../check-summary.ts";
import { espoHome } from "../environment.ts";
import { openInBrowser } from "../open-file.ts";
import { findByPrefix, type ListedRun, standingOf } from "../run-list.ts";
import { describeUsage, summaryOf } from "../summary.ts";
import { indented, oneLine, printable, printJson, styleFor, table } from "../terminal.ts";

function resume({ kind, status }: ListedRun): string[] {
  if (kind === "run") return ["Resume", "with the command that started it"];
  return ["Next", status === "stopped" ? "a new check, a week after this one" : "the next nightly tick resumes it"];
}

const facts = (rows: string[][]) => `${indented(table(rows).map(printable)).join("\n")}\n`;

function describeProgress(place: Backend, run: ListedRun, { phase, total, done }: Progress): string {
  return facts([
    ["Phase", oneLine(total ? `${phase}, ${done}/${total} rows` : phase)],
    ["Cost", `${dollars(run.costUsd)} so far`],
    run.status === "running" ? ["Stop", `espo stop ${run.runId}${place.flags}`] : resume(run),
  ]);
}

function describeResult({ stores, flags }: Backend, run: ListedRun, result: Result | CheckResult): string {
  if ("drift" in result) return facts(checkFacts(result));
  const folder = stores.files.locate(resultsPath(result.name, result.runId));
  if (result.verdict !== null) return summaryOf(result, folder, styleFor(process.stdout), flags);
  return facts([["Cause", oneLine(result.error.message)], ["Cost", describeUsage(result.usage)], resume(run)]);
}

interface ShowOptions extends Pick<BackendOptions, "cloud" | "home"> {
  json?: boolean;
  open?: boolean;
}

/** A browser needs a file, so a cloud run's report is downloaded. It opens only for a person at a terminal. */
async function showReport(
  { stores }: Backend,
  { name, runId }: Result,
  { cloud, home = espoHome(), open }: ShowOptions,
) {
  const stored = `${resultsPath(name, runId)}report.html`;
  const page = await stores.files.read(stored);
  if (page === undefined) return;
  const copy = `cloud/reports/${name}-${runId}.html`;
  if (cloud) {
    prepareHome(home);
    await folderFiles(home).write(copy, page);
  }
  const path = cloud ? folderFiles(home).locate(copy) : stores.files.locate(stored);
  process.stdout.write(`Report: ${oneLine(path)}\n`);
  if (open && process.stdout.isTTY) openInBrowser(path);
}

export async function showCommand(place: Backend, id: string, options: ShowOptions): Promise<void> {
  const { json } = options;
  const run = await standingOf(place, await findByPrefix(place, id));
  const title = run.kind === "run" ? "Run" : "Drift check";
  const print = (document: object, text: string) => {
    if (json) printJson(document);
    else process.stdout.write(`${oneLine(`${title} ${run.runId} of ${run.name}: ${run.status}`)}\n${text}`);
  };

  // Until it ends, a resumed run still has the result.json of its last attempt.
  if (run.status === "running" || run.status === "interrupted") {
    const progress = await readProgress(place.stores.records, run.runId);
    return print({ ...run, progress }, describeProgress(place, run, progress));
  }
  const result = await readResult(place.stores.files, run);
  if (result) {
    print(result, describeResult(place, run, result));
    if (!json && result.verdict !== null) await showReport(place, result, options);
    return;
  }
  const ending = run.verdict ? ["Verdict", run.verdict] : ["Cause", oneLine(run.error?.message ?? "unknown")];
  print(run, facts([ending, ["Cost", dollars(run.costUsd)], ["Files", "its result.json has been deleted"]]));
}
