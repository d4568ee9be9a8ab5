import { stat } from "node:fs/promises";
import { sum, uniqBy } from "es-toolkit";
import type { Problem } from "../base/errors.ts";
import { LIMITS, MB } from "../task/limits.ts";
import { attempt, figure, refuse } from "../task/problems.ts";
import { type RowSet, SPLITS } from "../task/task.ts";
import { answerColumns } from "./layout.ts";
import type { Settings } from "./settings.ts";
import { readTable } from "./tables/read-table.ts";
import { checkSize, type Table } from "./tables/table.ts";
import type { TaskFile } from "./task-file.ts";
import type { TaskFolder } from "./task-folder.ts";
import type { SourceFile } from "./text.ts";

export interface DataFile {
  /** Data that is split by hash counts as `train` until then. */
  split: RowSet;
  path: string;
  table: Table;
}

type GivenSplits = Exclude<TaskFile["data"], string | string[]>;

export const givenSplits = (data: TaskFile["data"] | undefined): GivenSplits | undefined =>
  typeof data === "object" && !Array.isArray(data) ? data : undefined;

/** The task's data files that can be read and have rows, earlier splits first. */
export async function readDataFiles(folder: TaskFolder, settings: Settings, problems: Problem[]): Promise<DataFile[]> {
  const sources = await findSources(folder, settings, problems);
  await checkTotalSize(sources, settings);

  const expected = answerColumns(settings.values.answer ?? {});
  const files: DataFile[] = [];
  let rows = 0;
  for (const { split, path, file } of sources) {
    const table = await attempt(problems, () => readTable(path, { file, expected }));
    if (!table) continue;
    rows += table.rows.length;
    checkSize(file, { rows });
    problems.push(...table.problems);
    if (table.rows.length > 0) files.push({ split, path, table });
    else if (table.problems.length === 0) {
      problems.push({ file, line: table.headerLine, cause: "The file has no rows.", fix: "Add rows, or remove it." });
    }
  }
  return files;
}

async function findSources(folder: TaskFolder, { values: { data, mustPass }, placeOf }: Settings, problems: Problem[]) {
  const given = givenSplits(data);
  const lists: [RowSet, string | string[] | undefined, string[]][] = given
    ? SPLITS.map((split) => [split, given[split], ["data", split]])
    : [["train", data as string | string[] | undefined, ["data"]]];
  lists.push(["mustPass", mustPass, ["mustPass"]]);
  const sources: (SourceFile & { split: RowSet })[][] = [];
  for (const [split, written, key] of lists) {
    for (const [index, pattern] of [written ?? []].flat().entries()) {
      const place = placeOf(...key, index);
      const found = (await attempt(problems, () => folder.findData(pattern, place))) ?? [];
      sources.push(found.map((source) => ({ ...source, split })));
    }
  }
  // A file that a glob matches and the list names again takes its last place, where its labels win.
  return uniqBy(sources.flat().toReversed(), ({ split, path }) => `${split} ${path}`).toReversed();
}

async function checkTotalSize(sources: readonly SourceFile[], { placeOf }: Settings): Promise<void> {
  if (sources.length > LIMITS.dataFiles) {
    refuse(placeOf("data"), `The data is over the limit of ${figure(LIMITS.dataFiles)} files.`, "Join some of them.");
  }
  const sizes = await Promise.all(
    sources.map(({ path }) =>
      stat(path).then(
        ({ size }) => size,
        () => 0,
      ),
    ),
  );
  if (sum(sizes) > LIMITS.dataBytes) {
    refuse(placeOf("data"), `The data is over the limit of ${LIMITS.dataBytes / MB} MB.`, "Use a sample of the rows.");
  }
}
