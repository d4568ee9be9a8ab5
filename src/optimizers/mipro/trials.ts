/** MIPRO's third phase. Each pass of the workflow's loop, counted by `round`, runs one trial or one full pass. */
import { range } from "es-toolkit";
import { seededRandom, shuffled } from "../../base/random.ts";
import { costOfOneScore } from "../../budget/judging.ts";
import { readLedger, remainingBudget } from "../../budget/ledger.ts";
import { fitsWithin, plus, times } from "../../budget/usage.ts";
import { rebuildPrompt, splitOptimizedSteps } from "../../demos/program.ts";
import {
  assignCandidateIds,
  NO_DEMOS_NOTE,
  type Round,
  readRanked,
  recordRound,
  recordSelection,
} from "../../demos/rounds.ts";
import { scoreOfRows } from "../../metrics/set-score.ts";
import { STARTING_CANDIDATE_ID } from "../../run/candidate.ts";
import { budgetInputsOf, type Run } from "../../run/run.ts";
import type { StateHandler } from "../../run/state-handler.ts";
import { readCandidates } from "../../scoring/candidates.ts";
import { readScores } from "../../scoring/scores.ts";
import { miproSizeOfRun, readDemoSets, readProposals } from "./prepare.ts";
import { fullPassCandidateOf, nextAction, type Trial } from "./schedule.ts";
import { MINIBATCH_ROWS } from "./settings.ts";
import { suggestChoices } from "./tpe.ts";

interface Plan extends Round {
  /** Two numbers for each step: the index of its instruction, then the index of its demo set. */
  choices: number[];
  kind: Trial["kind"];
  /** Set when the cap cannot pay for another trial, so the search ends after this full pass. */
  last?: true;
}

type Facts = Record<`plan#${number}`, Plan | "end"> & Record<`history#${number}`, Trial[]>;

async function scoreOn(run: Run, candidate: string, rowIndexes = range(miproSizeOfRun(run).rows)): Promise<number> {
  const scores = await readScores(run, "validation", candidate, miproSizeOfRun(run).rows);
  return scoreOfRows(rowIndexes.flatMap((index) => scores[index] ?? []));
}

/** The trials and full passes up to and including `round`. Round 0 scored the starting prompt, and has no plan. */
function historyAfter(run: Run, round: number, roundPlan: Plan | undefined): Promise<Trial[]> {
  const facts = run.withFacts<Facts>();
  return facts.once(`history#${round}`, async () => {
    const {
      choices = splitOptimizedSteps(run.task).flatMap(() => [0, 0]),
      kind = "full-pass",
      wave: evaluation,
    } = roundPlan ?? {};
    const candidate = evaluation?.candidates[0] ?? STARTING_CANDIDATE_ID;
    const earlier = roundPlan ? await facts.need(`history#${round - 1}`) : [];
    return [...earlier, { choices, kind, candidate, score: await scoreOn(run, candidate, evaluation?.only) }];
  });
}

async function canAfford(run: Run, rows: number): Promise<boolean> {
  const { task, costs } = await budgetInputsOf(run);
  const ledger = await readLedger(run.ports.records, run.ref.runId);
  const remaining = remainingBudget((await run.allowance("search")).cap, ledger, Object.values(ledger.leases));
  const costPerRow = plus(costOfOneScore(task, costs), { usd: costs.added ?? 0, calls: 0 });
  return fitsWithin(
    plus(times(costPerRow, rows * task.optimizer.samples), { usd: costs.studentWorst, calls: 0 }),
    remaining,
  );
}

function planFullPass({ candidate, choices }: Trial, rows: number): Plan {
  // `only` lists every row, so that the unscored rows are packed into full shards. Without it, each gap between the
  // rows that minibatches scored would get a shard of its own.
  const evaluation = {
    label: `Scoring ${candidate} on all ${rows} rows`,
    candidates: [candidate],
    rows,
    only: range(rows),
  };
  const generation = { candidates: [], refused: [] };
  return { kind: "full-pass", choices, generation, wave: { ...evaluation, split: "validation" } };
}

async function planTrial(run: Run, round: number, trialNumber: number, history: Trial[]): Promise<Plan> {
  const { zeroShot, trials, rows, minibatches } = miproSizeOfRun(run);
  const [proposals, sets] = await Promise.all([readProposals(run), zeroShot ? [[]] : readDemoSets(run)]);
  const sizes = proposals.flatMap(({ instructions }) => [1 + instructions.length, sets.length]);
  const choices = suggestChoices(sizes, history, seededRandom(run.task.seed, "trial", trialNumber));
  const prompt = rebuildPrompt(run.task, (stepIndex) => {
    const [instruction = 0, set = 0] = choices.slice(2 * stepIndex);
    return {
      instruction: proposals[stepIndex]?.instructions[instruction - 1],
      demos: sets[set]?.[stepIndex] ?? [],
    };
  });
  const entry = { prompt, origin: "mipro", parents: [STARTING_CANDIDATE_ID], round: trialNumber };
  const { ids, candidates } = assignCandidateIds(await readCandidates(run, round), [entry]);
  const batch = shuffled(range(rows), seededRandom(run.task.seed, "minibatch", trialNumber)).slice(0, MINIBATCH_ROWS);
  const only = minibatches ? batch.sort((a, b) => a - b) : undefined;
  const evaluation = {
    label: `Trial ${trialNumber} of ${trials}`,
    split: "validation" as const,
    candidates: ids,
    rows,
    only,
  };
  return { kind: "trial", choices, generation: { candidates, refused: [] }, wave: evaluation };
}

async function planRound(run: Run, round: number, history: Trial[]): Promise<Plan | "end"> {
  const size = miproSizeOfRun(run);
  const action = nextAction(history, size);
  if (action.kind === "end") return "end";
  if (action.kind === "full-pass") return planFullPass(action.of, size.rows);
  // A candidate can win only after a full pass, so the last of the budget is spent on one.
  const challenger = size.minibatches && fullPassCandidateOf(history);
  if (challenger && !(await canAfford(run, MINIBATCH_ROWS + size.rows)))
    return { ...planFullPass(challenger, size.rows), last: true };
  return planTrial(run, round, action.number, history);
}

export const selectWinner: StateHandler = async (run) => {
  const hasNoDemos = !miproSizeOfRun(run).zeroShot && (await readDemoSets(run)).flat(2).length === 0;
  await recordSelection(
    run,
    (await readRanked(run))[0],
    hasNoDemos && !(await run.exhausted("reflection")) ? [NO_DEMOS_NOTE] : [],
  );
  return {};
};

/** Plans the round after `round`, if there is one. */
export const planNextRound: StateHandler = async (run, { round }) => {
  const facts = run.withFacts<Facts>();
  const finishedPlan = round === 0 ? undefined : ((await facts.need(`plan#${round}`)) as Plan);
  if (finishedPlan?.last) await run.record("exhausted#search", true);
  const nextPlan = (await run.exhausted("search"))
    ? "end"
    : await facts.once(`plan#${round + 1}`, async () =>
        planRound(run, round + 1, await historyAfter(run, round, finishedPlan)),
      );
  if (nextPlan === "end") return { more: false };
  await recordRound(run, round + 1, nextPlan);
  return { round: round + 1, more: true };
};
