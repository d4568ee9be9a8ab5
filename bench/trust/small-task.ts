/** Measures the verdict on a task of 200 rows, with and without the validation rows. */
import { mean, range, sum } from "es-toolkit";
import { addRunWithoutLook, type Looks, takeLook } from "../../src/statistics/alpha-spending.ts";
import { type Evidence, judgeWinner } from "../../src/statistics/judge-winner.ts";
import { DEFAULT_SHARES } from "../../src/task-file/task-file.ts";
import { drawDifficulties, drawScores, type NormalRandom, seededNormal, skillFor } from "./student.ts";

const ROWS = 200;
export const VALIDATION_ROWS = (ROWS * DEFAULT_SHARES.validation) / 100;
export const TEST_ROWS = (ROWS * DEFAULT_SHARES.test) / 100;
const BASELINE = 0.72;
const TRIALS = 20_000;
const MONTHS = 2000;
const DAYS = 30;
const BREEDING = { rounds: 3, children: 6, shareOfRowsKept: 0.7 };

/** `uncorrected` counts the validation rows as if the winner had been the only challenger. espo never does that. */
const RULES = ["testRowsAlone", "espo", "uncorrected"] as const;
type Rule = (typeof RULES)[number];
export type Shares = Record<Rule, number>;

/** Each challenger's true gain, or `bred` for a search that breeds equally good prompts on their validation scores. */
export type Search = number[] | "bred";

interface Task {
  validation: number[];
  test: number[];
  /** The starting prompt's scores on the validation rows. */
  baseline: number[];
}

interface Prompt {
  gain: number;
  scores: number[];
}

function drawTask(normal: NormalRandom): Task {
  const validation = drawDifficulties(VALIDATION_ROWS, normal);
  const test = drawDifficulties(TEST_ROWS, normal);
  return { validation, test, baseline: drawScores(skillFor(BASELINE), validation, normal) };
}

/** A tie goes to the earlier prompt. */
const bestOf = (first: Prompt, others: Prompt[]) =>
  others.reduce((best, prompt) => (sum(prompt.scores) > sum(best.scores) ? prompt : best), first);

/** Returns the best prompt on the validation rows, or undefined if that is the starting prompt. */
function winnerOf(search: Search, task: Task, normal: NormalRandom): Prompt | undefined {
  const draw = (gain: number) => ({ gain, scores: drawScores(skillFor(BASELINE + gain), task.validation, normal) });
  // A child answers most rows as its parent does, so luck on the validation rows builds up over the rounds.
  const childOf = (parent: Prompt) => ({
    gain: 0,
    scores: draw(0).scores.map((score, row) =>
      normal() < skillFor(BREEDING.shareOfRowsKept) ? (parent.scores[row] ?? 0) : score,
    ),
  });
  const breed = (parent: Prompt) =>
    bestOf(
      parent,
      range(BREEDING.children).map(() => childOf(parent)),
    );
  const start = { gain: 0, scores: task.baseline };
  const best = search === "bred" ? range(BREEDING.rounds).reduce(breed, start) : bestOf(start, search.map(draw));
  return best === start ? undefined : best;
}

/** One run. Returns the winner's true gain, and whether each rule calls it `better`. */
function runOnce(search: Search, task: Task, normal: NormalRandom, { look = 1, runsWithoutLook = 0 } = {}) {
  const winner = winnerOf(search, task, normal);
  if (!winner) return undefined;
  const onTest = (gain: number) => drawScores(skillFor(BASELINE + gain), task.test, normal);
  const test = { baseline: onTest(0), winner: onTest(winner.gain) };
  const scores = { baseline: task.baseline, winner: winner.scores };
  const validation: Record<Rule, Evidence["validation"]> = {
    testRowsAlone: undefined,
    espo: search === "bred" ? undefined : { ...scores, challengers: search.length, runsWithoutLook },
    uncorrected: { ...scores, challengers: 1, runsWithoutLook: 0 },
  };
  const lengths = { baseline: 1, winner: 1 };
  const passes = (rule: Rule) =>
    judgeWinner({ test, validation: validation[rule], look, lengths, seed: 0 }).verdict === "better";
  return { gain: winner.gain, passedBy: RULES.filter(passes) };
}

function sharesOf(trials: Rule[][]): Shares {
  const share = (rule: Rule) => mean(trials.map((rules) => Number(rules.includes(rule))));
  return { testRowsAlone: share("testRowsAlone"), espo: share("espo"), uncorrected: share("uncorrected") };
}

/** The share of first runs whose winner has a true gain that `counts`, and is called `better`. */
export function firstRuns(search: Search, counts: (gain: number) => boolean): Shares {
  const normal = seededNormal("small task", String(search));
  return sharesOf(
    range(TRIALS).map(() => {
      const run = runOnce(search, drawTask(normal), normal);
      return run && counts(run.gain) ? run.passedBy : [];
    }),
  );
}

/**
 * The share of months in which any nightly run says `better`, when no prompt is. Every night has new prompts, but the
 * same rows, and the same luck of the starting prompt on the validation rows.
 */
export function months(search: Search): Shares {
  const normal = seededNormal("small task", "months", String(search));
  const month = () => {
    const task = drawTask(normal);
    let looks: Looks | undefined;
    return range(DAYS).flatMap((day) => {
      const next = takeLook(looks, `night ${day}`, TEST_ROWS);
      const run = runOnce(search, task, normal, { look: next.look, runsWithoutLook: looks?.runsWithoutLook?.length });
      looks = run ? next.looks : addRunWithoutLook(looks, `night ${day}`, TEST_ROWS);
      return run?.passedBy ?? [];
    });
  };
  return sharesOf(range(MONTHS).map(month));
}
