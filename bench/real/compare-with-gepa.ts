/** Compares espo and gepa on one task. For each seed, gepa gets as many student calls as espo's search made. */
import { pick, range } from "es-toolkit";
import type { ModelSpec } from "../../src/models/model.ts";
import type { OptimizerSettings } from "../../src/task/optimizer-settings.ts";
import type { LoadedTask } from "../../src/task/task.ts";
import type { SearchEnvironment } from "./environment.ts";
import { espoSearch } from "./espo-side.ts";
import { gepaSearch } from "./gepa-side.ts";
import { gradePromptOnRows } from "./grade-rows.ts";
import { withManualReflection } from "./manual-reflection.ts";
import { retryingCaller } from "./retrying-caller.ts";
import type { MeasuredSearch } from "./search.ts";

export interface PromptTestScores {
  prompt: string;
  /** One score for each test row. */
  scores: number[];
  /** The number of replies that were cut off at the token limit. */
  cutOff: number;
}

export interface BenchmarkResult {
  task: string;
  optimizer: OptimizerSettings;
  student: ModelSpec;
  reflection?: ModelSpec;
  rows: { train: number; validation: number; test: number };
  /** The starting prompt. */
  start: PromptTestScores;
  /** Each seed's two winners. `ours` is espo's. */
  seeds: { seed: number; ours: MeasuredSearch & PromptTestScores; gepa: MeasuredSearch & PromptTestScores }[];
}

export async function compareWithGepa(
  loaded: LoadedTask,
  seeds: number,
  environment: SearchEnvironment,
): Promise<BenchmarkResult> {
  const { task, rows } = loaded;
  const { records, signal, say } = environment;
  const callModel = retryingCaller(environment.models, records, signal);

  async function test(prompt: string): Promise<PromptTestScores> {
    const graded = await gradePromptOnRows(task, prompt, rows.test, callModel);
    const cutOff = graded.filter(({ outcome }) => outcome === "cut-off").length;
    return { prompt, scores: graded.map(({ score }) => score), cutOff };
  }

  async function runSeed(seed: number) {
    const seeded = { ...loaded, task: { ...task, seed } };
    const ours = await withManualReflection(seeded, task.optimizer.name, environment, (models) =>
      espoSearch(seeded, models, signal),
    );
    say(`${task.name}, seed ${seed}: ${task.optimizer.name} finished in ${ours.student.calls} student calls.`);
    const gepa = await withManualReflection(seeded, "gepa", environment, (models) => {
      // Student calls keep the one shared caller, so that all seeds wait in the same Ollama queue.
      const callManual = retryingCaller(models, records, signal);
      return gepaSearch(seeded, ours.student.calls, (request, role) =>
        (request.spec.provider === "manual" ? callManual : callModel)(request, role),
      );
    });
    say(`${task.name}, seed ${seed}: gepa finished in ${gepa.student.calls} student calls.`);
    return { seed, ours: { ...ours, ...(await test(ours.prompt)) }, gepa: { ...gepa, ...(await test(gepa.prompt)) } };
  }

  const running = range(seeds).map(runSeed);
  // If one seed fails, let the others finish before throwing, so that their replies are stored.
  await Promise.allSettled(running);
  const results = await Promise.all(running);
  return {
    task: task.name,
    ...pick(task, ["optimizer", "student", "reflection"]),
    rows: { train: rows.train.length, validation: rows.validation.length, test: rows.test.length },
    start: await test(task.prompt),
    seeds: results,
  };
}
