/** The file that holds one search's candidates, with each candidate's score on every row. */
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { z } from "zod";
import { InputError } from "../../src/base/errors.ts";
import { measuredSearch } from "../real/search.ts";

export const RECORDED_FOLDER = fileURLToPath(new URL("recorded", import.meta.url));

/** One character for each row, in the order of the task's rows.json. */
const scoreString = z.string().regex(/^[01]+$/);

const recordedCandidate = z.object({
  id: z.string(),
  origin: z.string(),
  parents: z.array(z.string()),
  round: z.int(),
  prompt: z.string(),
  train: scoreString,
  heldOut: scoreString,
});

const recording = z.object({
  task: z.string(),
  optimizer: z.looseObject({ name: z.string() }),
  seed: z.int(),
  student: z.string(),
  reflection: z.string().nullable(),
  /** This many held-out rows, from the first, were the search's validation rows. */
  validationRows: z.int(),
  /** The calls until the winner was chosen. The token counts of `manual/` are estimates. */
  search: measuredSearch.pick({ student: true, reflection: true }),
  winner: z.string(),
  /** The starting prompt comes first. */
  candidates: z.array(recordedCandidate),
});

export type RecordedCandidate = z.infer<typeof recordedCandidate>;
export type Recording = z.infer<typeof recording>;

/** Turns a candidate's `train` or `heldOut` into one number for each row. */
export const scoresOf = (scores: string): number[] => Array.from(scores, Number);

export const readRecording = async (path: string): Promise<Recording> =>
  recording.parse(JSON.parse(await readFile(path, "utf8")));

/** Reads every recording in the folder, in the order of the file names. */
export async function readRecordings(folder = RECORDED_FOLDER): Promise<Recording[]> {
  const names = (existsSync(folder) ? await readdir(folder) : []).filter((name) => name.endsWith(".json")).sort();
  if (names.length === 0)
    throw new InputError([{ file: folder, cause: "There is no recording here.", fix: "Run npm run bench:record." }]);
  return Promise.all(names.map((name) => readRecording(join(folder, name))));
}

/** Returns the file's path. */
export async function writeRecording(folder: string, recorded: Recording): Promise<string> {
  const path = join(folder, `${recorded.task}-${recorded.optimizer.name}.json`);
  await mkdir(folder, { recursive: true });
  await writeFile(path, `${JSON.stringify(recording.parse(recorded), null, 2)}\n`);
  return path;
}
