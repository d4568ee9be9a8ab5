/** A child process that runs one task on the laptop engine and prints measurements. Arguments: folder, server URL. */
import { join } from "node:path";
import { sortBy } from "es-toolkit";
import { runOnLaptop } from "../../cli/laptop.ts";
import { connectModels } from "../../src/models/connect.ts";
import { runState } from "../../src/states/index.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import type { ProcessMeasurements } from "./run-optimizer.ts";

const [folder = "", url] = process.argv.slice(2);
const began = Date.now();
let chosen = began;
/** When each round ended. */
const roundEnds: number[] = [];

const result = await runOnLaptop(await loadTask(folder), {
  home: join(folder, ".espo"),
  models: connectModels({ env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "simulated" } }),
  async invokeState(event, ports) {
    const output = await runState(event, ports);
    if (event.handler === "Prune") roundEnds.push(Date.now());
    if (event.handler === "TallyWins") chosen = Date.now();
    return output;
  },
});
if (result.verdict === null) throw new Error(result.error.message);
if (result.status !== "completed") throw new Error(`The run ended as ${result.status}.`);

const ranked = sortBy(result.candidates, [({ validationScore }) => -(validationScore ?? 0), "length"]);
const leaders = roundEnds.map((at, round) => ({
  at,
  prompt: ranked.find((candidate) => candidate.round <= round)?.prompt ?? "",
}));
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
