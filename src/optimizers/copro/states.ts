import { range, uniq } from "es-toolkit";
import { seededRandom, shuffled } from "../../base/random.ts";
import { readPoolRows } from "../../demos/collect.ts";
import { proposeInstructions } from "../../demos/instructions.ts";
import { rebuildPrompt, type SplitStep, splitOptimizedSteps } from "../../demos/program.ts";
import { assignCandidateIds, type Round, readRanked, recordRound, recordSelection } from "../../demos/rounds.ts";
import { scoreOfRows } from "../../metrics/set-score.ts";
import { STARTING_CANDIDATE_ID } from "../../run/candidate.ts";
import type { Run } from "../../run/run.ts";
import type { StateHandler } from "../../run/state-handler.ts";
import { readCandidates } from "../../scoring/candidates.ts";
import { readCompleteScores } from "../../scoring/scores.ts";
import { ANGLES, angleAt, coproRequest } from "./prompts.ts";
import { coproSettings } from "./settings.ts";
import {
  bestFirst,
  depthAndStepOf,
  instructionsToShow,
  instructionsToTry,
  type TriedInstruction,
} from "./tried-instructions.ts";

interface Plan extends Round {
  tried: Omit<TriedInstruction, "score">[];
}

/** Both facts are keyed by round. `attempts#` is the stored name for a round's tried instructions and their scores. */
type Facts = Record<`plan#${number}`, Plan> & Record<`attempts#${number}`, TriedInstruction[]>;

function triedInRound(run: Run, round: number): Promise<TriedInstruction[]> {
  const facts = run.withFacts<Facts>();
  return facts.once(`attempts#${round}`, async () => {
    const tried: TriedInstruction[] = [];
    for (const entry of (await facts.need(`plan#${round}`)).tried) {
      const scores = await readCompleteScores(run, "validation", entry.candidate);
      if (scores) tried.push({ ...entry, score: scoreOfRows(scores) });
    }
    return tried;
  });
}

async function propose(run: Run, step: SplitStep, depth: number, tried: TriedInstruction[]) {
  const { breadth } = coproSettings.parse(run.task.optimizer);
  const angles = shuffled(ANGLES, seededRandom(run.task.seed, "angles", step.name, depth));
  const shown = instructionsToShow(tried, breadth);
  const prompt = shown.at(-1)?.instruction ?? step.instruction;
  return proposeInstructions(run, await readPoolRows(run), {
    step: step.name,
    round: depth,
    operator: "copro",
    known: instructionsToTry(step.instruction, tried, []),
    requests: range(depth === 0 ? breadth - 1 : breadth).map((index) => {
      const angle = angleAt(angles, index);
      return (taskDescription, roomTokens) =>
        coproRequest({ taskDescription, prompt, tried: shown, angle }, roomTokens);
    }),
  });
}

async function planRound(run: Run, round: number): Promise<Plan> {
  const steps = splitOptimizedSteps(run.task);
  const { depth, stepIndex } = depthAndStepOf(round, steps.length);
  const earlier = await Promise.all(range(1, round).map((pastRound) => triedInRound(run, pastRound)));
  const byStep = steps.map((_, step) => earlier.filter((_, pastIndex) => pastIndex % steps.length === step).flat());
  const bestByStep = byStep.map((tried) => bestFirst(tried)[0]);
  const [step, tried] = [steps[stepIndex] as SplitStep, byStep[stepIndex] ?? []];

  const { instructions: proposed, refused } = await propose(run, step, depth, tried);
  const instructions = instructionsToTry(step.instruction, tried, proposed);
  const programWith = (instruction: string | undefined) =>
    rebuildPrompt(run.task, (index) => ({
      instruction: index === stepIndex ? instruction : bestByStep[index]?.instruction,
    }));
  const known = await readCandidates(run, round);
  const bestProgram = programWith(bestByStep[stepIndex]?.instruction);
  const parents = [known.find(({ prompt }) => prompt === bestProgram)?.id ?? STARTING_CANDIDATE_ID];
  const { ids, candidates } = assignCandidateIds(
    known,
    instructions.map((instruction) => ({ prompt: programWith(instruction), origin: "copro", parents, round: depth })),
  );
  const label = `Depth ${depth + 1}: scoring instructions${run.task.steps ? ` for ${step.name}` : ""}`;
  return {
    tried: instructions.map((instruction, index) => ({ instruction, candidate: ids[index] ?? STARTING_CANDIDATE_ID })),
    generation: { candidates, refused },
    wave: { label, split: "validation", candidates: uniq(ids), rows: run.snapshot.rows.validation },
  };
}

/** Plans the round after `round`, if there is one. */
const planNextRound: StateHandler = async (run, { round }) => {
  const rounds = coproSettings.parse(run.task.optimizer).depth * splitOptimizedSteps(run.task).length;
  if (round >= rounds || (await run.exhausted("search"))) return { more: false };
  await recordRound(
    run,
    round + 1,
    await run.withFacts<Facts>().once(`plan#${round + 1}`, () => planRound(run, round + 1)),
  );
  return { round: round + 1, more: true };
};

const selectWinner: StateHandler = async (run) => {
  await recordSelection(run, (await readRanked(run))[0]);
  return {};
};

export const HANDLERS = { Next: planNextRound, Select: selectWinner };
