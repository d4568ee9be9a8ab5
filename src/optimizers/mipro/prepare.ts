/**
 * MIPRO's first two phases: collecting demo sets and proposing instructions. Each is a workflow loop that uses `round`
 * as its counter, and resets it to 0 at the end.
 */
import { range } from "es-toolkit";
import { seededRandom, shuffled } from "../../base/random.ts";
import { collectDemos, readPoolRows } from "../../demos/collect.ts";
import { costOfDemos } from "../../demos/cost.ts";
import { proposeInstructions } from "../../demos/instructions.ts";
import { type SplitStep, splitOptimizedSteps, withDemos } from "../../demos/program.ts";
import type { DemoSet } from "../../demos/text.ts";
import { withReflector } from "../../reflection/with-reflector.ts";
import type { RejectedProposal } from "../../run/candidate.ts";
import type { Run } from "../../run/run.ts";
import type { StateHandler, StateOutput } from "../../run/state-handler.ts";
import { demoSetPlan, demosShown } from "./demo-sets.ts";
import { describeStep, summarizeRows } from "./grounding.ts";
import { miproRequest, TIPS } from "./prompts.ts";
import { type MiproSize, miproSettings, miproSizeOf } from "./settings.ts";

interface Proposals {
  instructions: string[];
  refused: RejectedProposal[];
}

type Facts = { summary: string } & Record<`demos#${number}`, DemoSet> & Record<`instructions#${number}`, Proposals>;

export const miproSizeOfRun = ({ task, snapshot }: Run): MiproSize =>
  miproSizeOf(miproSettings.parse(task.optimizer), splitOptimizedSteps(task).length, snapshot.rows.validation);

export const readDemoSets = (run: Run): Promise<DemoSet[]> =>
  Promise.all(range(miproSizeOfRun(run).demoSets).map((set) => run.withFacts<Facts>().need(`demos#${set}`)));

export const readProposals = (run: Run): Promise<Proposals[]> =>
  Promise.all(
    splitOptimizedSteps(run.task).map((_, stepIndex) => run.withFacts<Facts>().need(`instructions#${stepIndex}`)),
  );

const advanceLoop = (round: number, rounds: number): StateOutput =>
  round + 1 < rounds ? { round: round + 1, more: true } : { round: 0, more: false };

export const collectDemoSet: StateHandler = async (run, { round }) => {
  const settings = miproSettings.parse(run.task.optimizer);
  const { demoSets, zeroShot } = miproSizeOfRun(run);
  await run.withFacts<Facts>().once(`demos#${round}`, async () => {
    if (round === 0) run.ports.report({ type: "phase", phase: `Collecting ${demoSets} sets of examples` });
    const rows = await readPoolRows(run);
    return collectDemos(run, rows, settings, demoSetPlan(settings, round, rows.length, run.task.seed), `set-${round}`);
  });
  const output = advanceLoop(round, demoSets);
  if (!output.more && !zeroShot) await run.record("addedCost", costOfDemos(run.task, await readDemoSets(run)));
  return output;
};

async function proposeFor(run: Run, stepIndex: number): Promise<Proposals> {
  if (await run.exhausted("search")) return { instructions: [], refused: [] };
  const [rows, sets] = await Promise.all([readPoolRows(run), readDemoSets(run)]);
  const task = { ...run.task, prompt: withDemos(run.task, []) };
  const step = splitOptimizedSteps(task)[stepIndex] as SplitStep;
  const summary = await run.withFacts<Facts>().once("summary", async () => {
    run.ports.report({ type: "phase", phase: "Summarizing the training rows" });
    return (await withReflector(run, (reflector) => summarizeRows(reflector, rows))) ?? "";
  });
  const purpose =
    (await withReflector(run, (reflector) =>
      describeStep(reflector, task, step.name, demosShown(sets, 0, stepIndex)),
    )) ?? "";

  // Tips vary the proposals, because the model may have no temperature setting. All are used before any is repeated.
  const tips = shuffled(TIPS, seededRandom(task.seed, "tips", step.name));
  return proposeInstructions(run, rows, {
    step: step.name,
    round: 0,
    operator: "mipro",
    known: [step.instruction],
    requests: range(1, miproSizeOfRun(run).instructions).map((proposalIndex) => {
      const [demos, tip] = [demosShown(sets, proposalIndex, stepIndex), tips[proposalIndex % tips.length] ?? ""];
      return (taskDescription, roomTokens) =>
        miproRequest({ task, step, summary, purpose, demos, tip }, taskDescription, roomTokens);
    }),
  });
}

export const proposeForStep: StateHandler = async (run, { round }) => {
  await run.withFacts<Facts>().once(`instructions#${round}`, () => proposeFor(run, round));
  const output = advanceLoop(round, splitOptimizedSteps(run.task).length);
  if (output.more) return output;
  const refused = (await readProposals(run)).flatMap((proposals) => proposals.refused);
  await run.record("generation#0", { candidates: [], refused });
  return output;
};
