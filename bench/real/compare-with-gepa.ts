/** Compares espo and gepa on one task. For each seed, gepa gets as many student calls as espo's search made. */
import { mean, range } from "es-toolkit";
import { percent } from "../../src/base/format.ts";
import type { CallModel } from "../../src/calls/caller.ts";
import { modelName } from "../../src/models/model.ts";
import { acquireLaptopLock } from "../../src/store/lock.ts";
import type { LoadedTask } from "../../src/task/task.ts";
import { openModuleRunner } from "../../src/task-file/module-runner.ts";
import type { SearchEnvironment } from "./environment.ts";
import { espoSearch } from "./espo-side.ts";
import { finishAll } from "./finish-all.ts";
import { gepaSearch } from "./gepa-side.ts";
import { gradePromptOnRows } from "./grade-rows.ts";
import { withManualReflection } from "./manual-reflection.ts";
import type { BenchmarkResult, PromptTestScores } from "./result.ts";
import { retryingCaller, retryPorts } from "./retrying-caller.ts";
import type { MeasuredSearch } from "./search.ts";

export async function compareWithGepa(
  loaded: LoadedTask,
  seeds: number,
  environment: SearchEnvironment,
): Promise<BenchmarkResult> {
  const { task, rows } = loaded;
  const { out, records, signal, say } = environment;
  const callModel = retryingCaller(environment.models, records, signal);
  const customMetrics = openModuleRunner(loaded);
  const scoring = { ref: { runId: task.name }, ports: { ...retryPorts(records, signal), customMetrics } };

  async function test(label: string, prompt: string): Promise<PromptTestScores> {
    // One prompt at a time, among all tasks and commands that share `out`, so that it stays in the server's prefix cache.
    const unlock = await acquireLaptopLock(out, "test-rows", { signal });
    const graded = await gradePromptOnRows(task, prompt, rows.test, callModel, scoring).finally(unlock);
    const scores = graded.map(({ score }) => score);
    say(`${label} scores ${percent(mean(scores))} on the test rows.`);
    return { prompt, scores, cutOff: graded.filter(({ outcome }) => outcome === "cut-off").length };
  }

  async function testWinner(seed: number, name: string, search: MeasuredSearch) {
    const label = `${task.name}, seed ${seed}: ${name}`;
    say(`${label} finished in ${search.student.calls} student calls.`);
    return { ...search, ...(await test(label, search.prompt)) };
  }

  async function runSeed(seed: number) {
    const seeded = { ...loaded, task: { ...task, seed } };
    const ourSearch = await withManualReflection(seeded, task.optimizer.name, environment, (models) =>
      espoSearch(seeded, models, signal),
    );
    const runningGepa = withManualReflection(seeded, "gepa", environment, (models) => {
      // Student calls keep the one shared caller, so that all seeds wait in the same Ollama queue.
      const callManual = retryingCaller(models, records, signal);
      const call: CallModel = (request, role) =>
        (request.spec.provider === "manual" ? callManual : callModel)(request, role);
      return gepaSearch(seeded, ourSearch.student.calls, call, scoring);
    });
    // Testing our winner keeps the server busy while gepa waits for its reflections.
    const [ours, gepa] = await finishAll([
      testWinner(seed, task.optimizer.name, ourSearch),
      runningGepa.then((search) => testWinner(seed, "gepa", search)),
    ]);
    return { seed, ours, gepa };
  }

  const [start, results] = await finishAll([
    test(`${task.name}: the starting prompt`, task.prompt),
    finishAll(range(seeds).map(runSeed)),
  ]).finally(customMetrics.close);
  return {
    task: task.name,
    optimizer: { ...task.optimizer },
    student: modelName(task.student),
    maxTokens: task.student.maxTokens,
    reflection: task.reflection ? modelName(task.reflection) : null,
    rows: { train: rows.train.length, validation: rows.validation.length, test: rows.test.length },
    start,
    seeds: results,
  };
}
