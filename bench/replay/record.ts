/** Runs a search on each tuning task, and then scores all of its candidates on all rows. */
import { mean, pick } from "es-toolkit";
import { percent } from "../../src/base/format.ts";
import type { Row } from "../../src/metrics/row.ts";
import type { Models } from "../../src/models/port.ts";
import { RESTORED_CANDIDATE_ID } from "../../src/run/candidate.ts";
import { openLaptopStores } from "../../src/store/laptop.ts";
import type { BenchmarkEnvironment, SearchEnvironment } from "../real/environment.ts";
import { runEspo } from "../real/espo-side.ts";
import { gradePromptOnRows } from "../real/grade-rows.ts";
import { withManualReflection } from "../real/manual-reflection.ts";
import { withReplyFiles } from "../real/reply-files.ts";
import { retryingCaller } from "../real/retrying-caller.ts";
import type { RecordOptions } from "./record-options.ts";
import { type RecordedCandidate, type Recording, scoresOf, writeRecording } from "./recording.ts";
import { prepareTuningTask, type TuningTask } from "./tasks.ts";

const CALLS_PER_PROGRESS_LINE = 50;

/** A slow server can take many minutes over one candidate, so this shows that it still answers. */
function withProgress({ models, say }: BenchmarkEnvironment): Models {
  let calls = 0;
  return {
    ...models,
    async send(request, options) {
      const reply = await models.send(request, options);
      if (++calls % CALLS_PER_PROGRESS_LINE === 0) say(`${calls} new replies so far.`);
      return reply;
    },
  };
}

async function recordTask({ loaded, train, heldOut }: TuningTask, environment: SearchEnvironment): Promise<Recording> {
  const { task } = loaded;
  const { records, signal, say } = environment;
  say(`${task.name}: ${task.optimizer.name} is searching.`);
  const { result, untilSelection, reflection } = await withManualReflection(
    loaded,
    task.optimizer.name,
    environment,
    (models) => runEspo(loaded, models, signal),
  );
  const search = { student: untilSelection, reflection };
  // The replay measures the search's own choices, which come before any sentence is put back.
  const searched = result.candidates.filter(({ id }) => id !== RESTORED_CANDIDATE_ID);
  const selected = result.candidates.find(({ id }) => id === RESTORED_CANDIDATE_ID)?.parents[0] ?? result.winner.id;
  say(`${task.name}: ${task.optimizer.name} finished in ${search.student.calls} student calls.`);

  const callModel = retryingCaller(environment.models, records, signal);
  const scoreOn = async (rows: Row[], prompt: string) =>
    (await gradePromptOnRows(task, prompt, rows, callModel)).map(({ score }) => score).join("");
  const candidates: RecordedCandidate[] = [];
  // One candidate at a time, so that the server keeps its prompt in the prefix cache.
  for (const { id, origin, parents, round, prompt } of searched) {
    const scores = { train: await scoreOn(train, prompt), heldOut: await scoreOn(heldOut, prompt) };
    candidates.push({ id, origin, parents, round, prompt, ...scores });
    const share = percent(mean(scoresOf(scores.heldOut)));
    say(`${task.name}: candidate ${candidates.length} of ${searched.length} (${id}) has ${share} held out.`);
  }
  return {
    task: task.name,
    optimizer: { ...task.optimizer },
    ...pick(result, ["seed", "student", "reflection"]),
    validationRows: loaded.rows.validation.length,
    search,
    winner: selected,
    candidates,
  };
}

/** Writes each task's recording as soon as that task ends, so an interruption does not lose it. */
export async function recordTasks(options: RecordOptions, environment: BenchmarkEnvironment): Promise<void> {
  const { records, files, close } = openLaptopStores(options.out);
  try {
    // Download all rows first, so that a failure there comes before hours of model calls.
    const tasks = await Promise.all(options.tasks.map((name) => prepareTuningTask(name, options, environment.signal)));
    const models = withReplyFiles(withProgress(environment), files);
    for (const task of tasks) {
      const recording = await recordTask(task, { ...environment, models, records, out: options.out });
      environment.say(`${recording.task}: wrote ${await writeRecording(options.recorded, recording)}`);
    }
  } finally {
    close();
  }
}
