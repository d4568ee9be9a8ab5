/** A child process that runs one task on the laptop engine and prints measurements. Arguments: folder, server URL. */
import { join } from "node:path";
import { runOnLaptop } from "../../cli/laptop.ts";
import { connectModels } from "../../src/models/connect.ts";
import type { Population } from "../../src/optimizers/espo/jobs.ts";
import { candidateById } from "../../src/scoring/candidates.ts";
import { runState } from "../../src/states/index.ts";
import { runKey } from "../../src/store/keys.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import type { ProcessMeasurements } from "./run-optimizer.ts";

const [folder = "", url] = process.argv.slice(2);
const began = Date.now();
let chosen = began;
/** The leader at the end of each round. */
const roundEnds: { at: number; id: string | undefined }[] = [];

const result = await runOnLaptop(await loadTask(folder), {
  home: join(folder, ".espo"),
  models: connectModels({ env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "simulated" } }),
  async invokeState(event, ports) {
    const output = await runState(event, ports);
    if (event.handler === "Prune") {
      const population = await ports.records.get<Population>(
        runKey(event.state.runId, "population", event.state.round),
      );
      roundEnds.push({ at: Date.now(), id: population?.value.ranked[0] });
    }
    if (event.handler === "TallyWins") chosen = Date.now();
    return output;
  },
});
if (result.verdict === null) throw new Error(result.error.message);
if (result.status !== "completed") throw new Error(`The run ended as ${result.status}.`);

const leaders = roundEnds.map(({ at, id }) => ({ at, prompt: candidateById(result.candidates, id).prompt }));
const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
const measured: ProcessMeasurements = {
  began,
  chosen,
  ended: Date.now(),
  megabytes: maxRSS / 1024,
  cpuMs: (userCPUTime + systemCPUTime) / 1000,
  leaders: [...leaders, { at: chosen, prompt: result.winner.prompt }],
};
console.log(JSON.stringify(measured));
