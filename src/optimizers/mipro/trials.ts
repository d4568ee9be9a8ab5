/** MIPRO's third phase: one trial or full pass a round. */
import { range } from "es-toolkit";
import { seededRandom, shuffled } from "../../base/random.ts";
import { oneScore } from "../../budget/judging.ts";
import { readLedger, roomLeft } from "../../budget/ledger.ts";
import { fits, plus, times } from "../../budget/usage.ts";
import { openSteps, rebuilt } from "../../demos/program.ts";
import { admit, NO_DEMOS, openRound, type Round, readRanked, select } from "../../demos/rounds.ts";
import { showDemos } from "../../demos/text.ts";
import { scoreOfRows } from "../../metrics/set-score.ts";
import { BASELINE } from "../../run/candidate.ts";
import { budgetFacts, type Run } from "../../run/run.ts";
import type { StateHandler } from "../../run/state-handler.ts";
import { readCandidates } from "../../scoring/candidates.ts";
import { readScores } from "../../scoring/scores.ts";
import { readDemoSets, readProposals, sizeOfRun } from "./prepare.ts";
import { challengerOf, nextMove, type Trial } from "./schedule.ts";
import { MINIBATCH_ROWS } from "./settings.ts";
import { suggest } from "./tpe.ts";

interface Plan extends Round {
  /** For each step, its instruction and then its set of demos. */
  choices: number[];
  kind: Trial["kind"];
  /** The cap has room for nothing after this. */
  last?: true;
}

type Facts = Record<`plan#${number}`, Plan | "end"> & Record<`history#${number}`, Trial[]>;

async function scoreOn(run: Run, candidate: string, places = range(sizeOfRun(run).rows)): Promise<number> {
  const scores = await readScores(run, "validation", candidate, sizeOfRun(run).rows);
  return scoreOfRows(places.flatMap((place) => scores[place] ?? []));
}

/** Up to and including `round`, whose plan is `plan`. Round 0 scored the starting prompt. */
function historyAfter(run: Run, round: number, plan: Plan | undefined): Promise<Trial[]> {
  const own = run.withFacts<Facts>();
  return own.once(`history#${round}`, async () => {
    const { choices = openSteps(run.task).flatMap(() => [0, 0]), kind = "full-pass", wave } = plan ?? {};
    const candidate = wave?.candidates[0] ?? BASELINE;
    const earlier = plan ? await own.need(`history#${round - 1}`) : [];
    return [...earlier, { choices, kind, candidate, score: await scoreOn(run, candidate, wave?.only) }];
  });
}

async function canAfford(run: Run, rows: number): Promise<boolean> {
  const { task, costs } = await budgetFacts(run);
  const ledger = await readLedger(run.ports.records, run.ref.runId);
  const room = roomLeft((await run.allowance("search")).cap, ledger, Object.values(ledger.leases));
  const row = plus(oneScore(task, costs), { usd: costs.added ?? 0, calls: 0 });
  return fits(plus(times(row, rows * task.optimizer.samples), { usd: costs.studentWorst, calls: 0 }), room);
}

function fullPass({ candidate, choices }: Trial, rows: number): Plan {
  // With `only`, the rows that its minibatches left out are gathered into whole shards.
  const wave = { label: `Scoring ${candidate} on all ${rows} rows`, candidates: [candidate], rows, only: range(rows) };
  const generation = { candidates: [], refused: [] };
  return { kind: "full-pass", choices, generation, wave: { ...wave, split: "validation" } };
}

async function trial(run: Run, round: number, number: number, history: Trial[]): Promise<Plan> {
  const { zeroShot, trials, rows, minibatches } = sizeOfRun(run);
  const [proposals, sets] = await Promise.all([readProposals(run), zeroShot ? [[]] : readDemoSets(run)]);
  const sizes = proposals.flatMap(({ instructions }) => [1 + instructions.length, sets.length]);
  const choices = suggest(sizes, history, seededRandom(run.task.seed, "trial", number));
  const prompt = rebuilt(run.task, (at) => {
    const [instruction = 0, set = 0] = choices.slice(2 * at);
    return { instruction: proposals[at]?.instructions[instruction - 1], shown: showDemos(sets[set]?.[at] ?? []) };
  });
  const entry = { prompt, origin: "mipro", parents: [BASELINE], round: number };
  const { ids, candidates } = admit(await readCandidates(run, round), [entry]);
  const batch = shuffled(range(rows), seededRandom(run.task.seed, "minibatch", number)).slice(0, MINIBATCH_ROWS);
  const only = minibatches ? batch.sort((a, b) => a - b) : undefined;
  const wave = { label: `Trial ${number} of ${trials}`, split: "validation" as const, candidates: ids, rows, only };
  return { kind: "trial", choices, generation: { candidates, refused: [] }, wave };
}

async function plan(run: Run, round: number, history: Trial[]): Promise<Plan | "end"> {
  const size = sizeOfRun(run);
  const move = nextMove(history, size);
  if (move.kind === "end") return "end";
  if (move.kind === "full-pass") return fullPass(move.of, size.rows);
  // Only a full pass can make a winner, so the last of the money goes to one.
  const challenger = size.minibatches && challengerOf(history);
  if (challenger && !(await canAfford(run, MINIBATCH_ROWS + size.rows)))
    return { ...fullPass(challenger, size.rows), last: true };
  return trial(run, round, move.number, history);
}

export const choose: StateHandler = async (run) => {
  const none = !sizeOfRun(run).zeroShot && (await readDemoSets(run)).flat(2).length === 0;
  await select(run, (await readRanked(run))[0], none && !(await run.exhausted("reflection")) ? [NO_DEMOS] : []);
  return {};
};

/** Plans the round after `round`, if there is one. */
export const next: StateHandler = async (run, { round }) => {
  const own = run.withFacts<Facts>();
  const done = round === 0 ? undefined : ((await own.need(`plan#${round}`)) as Plan);
  if (done?.last) await run.record("exhausted#search", true);
  const coming = (await run.exhausted("search"))
    ? "end"
    : await own.once(`plan#${round + 1}`, async () => plan(run, round + 1, await historyAfter(run, round, done)));
  if (coming === "end") return { more: false };
  await openRound(run, round + 1, coming);
  return { round: round + 1, more: true };
};
