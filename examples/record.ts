/** Runs or resumes the example on real models, and saves the run's replies as the recording. */
import { runCommand } from "../cli/commands/run.ts";
import { espoHome } from "../cli/environment.ts";
import type { StoredReply } from "../src/budget/replies.ts";
import { planRun } from "../src/lifecycle/create-run.ts";
import { runPartition } from "../src/store/keys.ts";
import { openLaptopStores } from "../src/store/laptop.ts";
import { loadTask } from "../src/task-file/load-task.ts";
import { EXAMPLE, writeRecording } from "./recording.ts";

process.exitCode = await runCommand(EXAMPLE, { home: espoHome() });
if (process.exitCode === 0) {
  const { records, close } = openLaptopStores(espoHome());
  const { runId } = await planRun(records, await loadTask(EXAMPLE));
  const replies = await records.query<StoredReply>(runPartition(runId), "reply#");
  await writeRecording(replies.map(({ sort, value }) => [sort.slice("reply#".length), value.reply]));
  close();
}
