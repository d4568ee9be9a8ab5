import { range, uniq } from "es-toolkit";
import { seededRandom, shuffled } from "../../base/random.ts";
import { readPoolRows } from "../../demos/collect.ts";
import { proposeInstructions } from "../../demos/instructions.ts";
import { type OpenStep, openSteps, rebuilt } from "../../demos/program.ts";
import { admit, openRound, type Round, readRanked, select } from "../../demos/rounds.ts";
import { scoreOfRows } from "../../metrics/set-score.ts";
import { BASELINE } from "../../run/candidate.ts";
import type { Run } from "../../run/run.ts";
import type { StateHandler } from "../../run/state-handler.ts";
import { readCandidates } from "../../scoring/candidates.ts";
import { readCompleteScores } from "../../scoring/scores.ts";
import { ANGLES, angleAt, coproRequest } from "./prompts.ts";
import { coproSettings } from "./settings.ts";
import { bestFirst, instructionsToTry, shownAttempts, type TriedInstruction, turnOf } from "./tried-instructions.ts";

interface Plan extends Round {
  tried: Omit<TriedInstruction, "score">[];
}

type Facts = Record<`plan#${number}`, Plan> & Record<`attempts#${number}`, TriedInstruction[]>;

function attemptsIn(run: Run, round: number): Promise<TriedInstruction[]> {
  const own = run.withFacts<Facts>();
  return own.once(`attempts#${round}`, async () => {
    const attempts: TriedInstruction[] = [];
    for (const one of (await own.need(`plan#${round}`)).tried) {
      const scores = await readCompleteScores(run, "validation", one.candidate);
      if (scores) attempts.push({ ...one, score: scoreOfRows(scores) });
    }
    return attempts;
  });
}

async function propose(run: Run, step: OpenStep, depth: number, attempts: TriedInstruction[]) {
  const { breadth } = coproSettings.parse(run.task.optimizer);
  const angles = shuffled(ANGLES, seededRandom(run.task.seed, "angles", step.name, depth));
  const shown = shownAttempts(attempts, breadth);
  const prompt = shown.at(-1)?.instruction ?? step.instruction;
  return proposeInstructions(run, await readPoolRows(run), {
    step: step.name,
    round: depth,
    operator: "copro",
    known: instructionsToTry(step.instruction, attempts, []),
    requests: range(depth === 0 ? breadth - 1 : breadth).map((slot) => {
      const angle = angleAt(angles, slot);
      return (brief, roomTokens) => coproRequest({ brief, prompt, attempts: shown, angle }, roomTokens);
    }),
  });
}

async function plan(run: Run, round: number): Promise<Plan> {
  const steps = openSteps(run.task);
  const { depth, at } = turnOf(round, steps.length);
  const earlier = await Promise.all(range(1, round).map((one) => attemptsIn(run, one)));
  const byStep = steps.map((_, step) => earlier.filter((_, past) => past % steps.length === step).flat());
  const leaders = byStep.map((attempts) => bestFirst(attempts)[0]);
  const [step, attempts] = [steps[at] as OpenStep, byStep[at] ?? []];

  const { instructions: proposed, refused } = await propose(run, step, depth, attempts);
  const instructions = instructionsToTry(step.instruction, attempts, proposed);
  const programWith = (instruction: string | undefined) =>
    rebuilt(run.task, (other) => ({ instruction: other === at ? instruction : leaders[other]?.instruction }));
  const known = await readCandidates(run, round);
  const leading = programWith(leaders[at]?.instruction);
  const parents = [known.find(({ prompt }) => prompt === leading)?.id ?? BASELINE];
  const { ids, candidates } = admit(
    known,
    instructions.map((instruction) => ({ prompt: programWith(instruction), origin: "copro", parents, round: depth })),
  );
  const label = `Depth ${depth + 1}: scoring instructions${run.task.steps ? ` for ${step.name}` : ""}`;
  return {
    tried: instructions.map((instruction, slot) => ({ instruction, candidate: ids[slot] ?? BASELINE })),
    generation: { candidates, refused },
    wave: { label, split: "validation", candidates: uniq(ids), rows: run.snapshot.rows.validation },
  };
}

/** Plans the round after `round`, if there is one. */
const next: StateHandler = async (run, { round }) => {
  const rounds = coproSettings.parse(run.task.optimizer).depth * openSteps(run.task).length;
  if (round >= rounds || (await run.exhausted("search"))) return { more: false };
  await openRound(run, round + 1, await run.withFacts<Facts>().once(`plan#${round + 1}`, () => plan(run, round + 1)));
  return { round: round + 1, more: true };
};

const choose: StateHandler = async (run) => {
  await select(run, (await readRanked(run))[0]);
  return {};
};

export const HANDLERS = { Next: next, Select: choose };
