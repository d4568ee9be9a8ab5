/** Every search in turn, and then one test of all their winners. */
import { randomUUID } from "node:crypto";
import { uniq, zip } from "es-toolkit";
import { RunError } from "../../src/base/errors.ts";
import { count, dollars } from "../../src/base/format.ts";
import { changeLedger, reclaimLeases } from "../../src/budget/ledger.ts";
import { checkModels } from "../../src/calls/check-models.ts";
import { runOf } from "../../src/lifecycle/open-run.ts";
import type { Ports } from "../../src/run/ports.ts";
import type { Run } from "../../src/run/run.ts";
import { preflightCustomMetrics } from "../../src/scoring/external-graders.ts";
import { claimLook, confirmLook } from "../../src/scoring/test-uses.ts";
import { refuseNewerFormat } from "../../src/store/format.ts";
import { resultsPath } from "../../src/store/keys.ts";
import { locationOfModel, modelsOf } from "../../src/task/models-of.ts";
import type { LoadedTask } from "../../src/task/task.ts";
import { type LaptopOptions, withLaptop } from "../laptop.ts";
import { runSearch, type Searched } from "./comparison-run.ts";
import type { Lineup } from "./entries.ts";
import { type Evidence, outcomeOf, spentBy } from "./outcome.ts";
import { comparisonPage } from "./page.ts";
import { type ComparisonPlan, freeze, planComparison } from "./plan.ts";
import type { Compared } from "./result.ts";
import { testPrompts } from "./shared-test.ts";
import { estimateOf } from "./shares.ts";
import { finalistsOf } from "./standings.ts";
import { spentSentence } from "./words.ts";

/** In the order of their writing: the JSON marks a finished comparison. */
export const OUTPUTS = {
  "comparison.html": comparisonPage,
  "comparison.json": (compared: Compared) => `${JSON.stringify(compared, null, 2)}\n`,
};

/** The comparison has a run's ledger and stored replies, and no workflow. The caller holds the task's lock. */
async function open(ports: Ports, plan: ComparisonPlan): Promise<Run> {
  await freeze(ports, plan);
  const ref = { runId: plan.id, attempt: randomUUID() };
  await reclaimLeases(ports.records, ref.runId, Number.POSITIVE_INFINITY);
  await changeLedger(ports.records, ref.runId, (ledger) => ({ ...ledger, attempt: ref.attempt }));
  return runOf(ref, ports, plan.snapshot);
}

/** Whoever picks the best of these prompts has tried them all on the test rows, just as if each had had its own run. */
async function claimLooks(run: Run, winners: string[]): Promise<string[]> {
  for (const winner of winners) await claimLook(run, [run.task.prompt, winner], run.snapshot.rows.test);
  if (winners.length === 0) return [];
  return [
    `Testing ${count(winners.length, "new prompt")} counts as ${count(winners.length, "look")} at the task's test rows, so later verdicts need stronger evidence.`,
  ];
}

async function gather(run: Run, setting: Parameters<typeof runSearch>[1], { entries }: Lineup): Promise<Evidence> {
  const searches: Searched[] = [];
  for (const search of setting.plan.searches) searches.push(await runSearch(run, setting, search));
  const table = entries.map((entry) => ({ entry, finalists: finalistsOf(entry, searches) }));
  const found = table.flatMap(({ finalists }) => finalists.map(({ candidate }) => candidate.prompt));
  const prompts = uniq([run.task.prompt, ...found]);
  const notes = await claimLooks(run, prompts.slice(1));
  const scores = await testPrompts(run, prompts);
  if (scores.get(run.task.prompt)?.length === 0)
    throw new RunError("The cap left too little for the test. Raise it: the searches' replies are stored.");
  for (const winner of prompts.slice(1)) {
    const pairs = zip(scores.get(run.task.prompt) ?? [], scores.get(winner) ?? []);
    await confirmLook(run, [run.task.prompt, winner], run.snapshot.rows.test, pairs);
  }
  return { table, scores, notes };
}

/** Starts the comparison, resumes it, or returns the result of one that has finished. */
export function compareOnLaptop(loaded: LoadedTask, lineup: Lineup, laptop: LaptopOptions): Promise<Compared> {
  return withLaptop(loaded, laptop, async (ports) => {
    const say = (text: string) => ports.report({ type: "notice", text });
    const plan = await planComparison(ports.records, loaded, lineup);
    const { task, places } = plan.snapshot;
    const folder = resultsPath(task.name, plan.id);
    const finished = await ports.files.read(`${folder}comparison.json`);
    if (finished !== undefined) {
      say(`${plan.id} has already finished. For a new comparison, change the task or the seed.`);
      const compared = JSON.parse(finished) as Compared;
      refuseNewerFormat(compared.formatVersion, plan.id);
      return compared;
    }

    const { usd, calls } = estimateOf(plan);
    say(
      `${plan.id}: ${count(plan.searches.length, "run")} and a test. With nothing shared, about ${count(calls, "call")} and ${dollars(usd)}. ` +
        `The cap is ${dollars(task.maxCostUsd)}, of which each search may use ${dollars(plan.shares.each.usd)}.`,
    );
    await preflightCustomMetrics(task, ports);
    const warnings = await checkModels(ports, modelsOf(task), (spec) => locationOfModel(task, places, spec));
    warnings.forEach(say);

    const run = await open(ports, plan);
    const evidence = await gather(run, { plan, loaded, laptop }, lineup).catch(async (error: unknown) => {
      say(
        `${spentSentence({ spent: await spentBy(run), maxCostUsd: task.maxCostUsd })} The same command resumes the comparison.`,
      );
      throw error;
    });
    const compared = await outcomeOf(run, plan, { ...evidence, notes: [...evidence.notes, ...warnings] });
    for (const [name, write] of Object.entries(OUTPUTS)) await ports.files.write(folder + name, write(compared));
    return compared;
  });
}
