/** The file that holds one task's result. It has all that the table and the plot need. */
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { round } from "es-toolkit";
import { z } from "zod";
import { InputError } from "../../src/base/errors.ts";
import { hasErrorCode } from "../../src/store/home.ts";
import { measuredSearch } from "./search.ts";

/** The file has the scores on one line, with spaces between them. */
const rowScores = z.codec(z.string(), z.array(z.number().min(0).max(1)), {
  decode: (text) => text.split(" ").map(Number),
  encode: (scores) => scores.map((score) => round(score, 4)).join(" "),
});

const promptTestScores = z.object({
  prompt: z.string(),
  /** One score for each test row. All prompts of a task have the same order of rows. */
  scores: rowScores,
  /** The number of replies that were cut off at the token limit. */
  cutOff: z.int(),
});

const testedSearch = measuredSearch.extend(promptTestScores.shape);

const benchmarkResult = z.object({
  task: z.string(),
  optimizer: z.looseObject({ name: z.string() }),
  student: z.string(),
  /** The student's limit for one reply. */
  maxTokens: z.int(),
  reflection: z.string().nullable(),
  rows: z.object({ train: z.int(), validation: z.int(), test: z.int() }),
  /** The starting prompt. */
  start: promptTestScores,
  /** Each seed's two winners. `ours` is espo's. */
  seeds: z.array(z.object({ seed: z.int(), ours: testedSearch, gepa: testedSearch })).min(1),
});

export type PromptTestScores = z.output<typeof promptTestScores>;
export type TestedSearch = z.output<typeof testedSearch>;
export type BenchmarkResult = z.output<typeof benchmarkResult>;
export type Results = [BenchmarkResult, ...BenchmarkResult[]];

const resultPath = (folder: string, task: string) => join(folder, `${task}.json`);

/** Returns the file's path. */
export async function writeResult(folder: string, result: BenchmarkResult): Promise<string> {
  const path = resultPath(folder, result.task);
  await mkdir(folder, { recursive: true });
  // Rename a finished file, because a command that runs another task may read the folder at any time.
  await writeFile(`${path}.part`, `${JSON.stringify(benchmarkResult.encode(result), null, 2)}\n`);
  await rename(`${path}.part`, path);
  return path;
}

/** Returns undefined if the folder has no result for the task. */
export async function readResult(folder: string, task: string): Promise<BenchmarkResult | undefined> {
  const file = resultPath(folder, task);
  try {
    return benchmarkResult.parse(JSON.parse(await readFile(file, "utf8")));
  } catch (error) {
    if (hasErrorCode(error, "ENOENT")) return undefined;
    const detail = error instanceof z.ZodError ? z.prettifyError(error) : (error as Error).message;
    throw new InputError([{ file, cause: `This result cannot be read (${detail}).`, fix: "Run its task again." }]);
  }
}
