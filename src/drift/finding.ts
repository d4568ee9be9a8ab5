/** A drift check's finding, from the stored scores. */
import { zip } from "es-toolkit";
import { RunError } from "../base/errors.ts";
import { openRun } from "../lifecycle/open-run.ts";
import { scoreOfRows } from "../metrics/set-score.ts";
import { BASELINE } from "../run/candidate.ts";
import type { Run } from "../run/run.ts";
import { type RowScore, readScores } from "../scoring/scores.ts";
import { readTestedPrompts } from "../scoring/tested-prompts.ts";
import { type Comparison, pairedTest } from "../statistics/paired-test.ts";
import { runKey } from "../store/keys.ts";
import type { Records } from "../store/ports.ts";
import { putOnce, updateRecord } from "../store/update.ts";
import { type Regression, regressionKey } from "../versions/regression.ts";
import { findReference, MIN_ROWS, type Reference, referenceKey } from "./reference.ts";
import type { Finding } from "./result.ts";

const ALPHA = 0.001;
/** A recovery sends nothing. It only lets a later fall of the same size be reported. */
const RECOVERY_ALPHA = 0.01;

type Scores = (RowScore | undefined)[];

interface Decided extends Finding {
  at: number;
  /** The reference as this check leaves it. */
  reference: Reference;
}

const findingKey = (runId: string) => runKey(runId, "drift");

export async function findFinding(records: Records, runId: string): Promise<Finding | undefined> {
  return (await records.get<Decided>(findingKey(runId)))?.value;
}

/** What an earlier check, or the run that tested the version, scored on this check's rows. */
async function scoresBy(check: Run, runId: string): Promise<Scores> {
  const run = await openRun({ ...check.ref, runId }, check.ports);
  const sides = run.snapshot.check ? [] : Object.values(await readTestedPrompts(run));
  const id = sides.find(({ prompt }) => prompt === check.task.prompt)?.id ?? BASELINE;
  return readScores(run, "test", id, check.snapshot.rows.test);
}

function paired(before: Scores, now: Scores, seed: number): Comparison | undefined {
  const pairs = zip(before, now).filter((pair): pair is [RowScore, RowScore] => !pair.includes(undefined));
  if (pairs.length < MIN_ROWS) return undefined;
  const side = (place: 0 | 1) => pairs.map((pair) => pair[place]);
  return pairedTest(side(0), side(1), { seed, alpha: ALPHA });
}

async function decide(check: Run, version: number, reference: Reference): Promise<Omit<Decided, "at">> {
  const { runId } = check.ref;
  const { scoredBy, fallenAt } = reference;
  const scores = await scoresBy(check, runId);
  const scored = scores.filter((score) => score !== undefined);
  const blank = { version, rows: scored.length, referenceRunId: scoredBy ?? null, referenceScore: null, p: null };
  if (!scoredBy && scored.length >= MIN_ROWS) {
    const drift = { ...blank, referenceRunId: runId, score: scoreOfRows(scored) };
    return { verdict: "reference-set", drift, reference: { ...reference, scoredBy: runId } };
  }
  const against = async (other?: string) =>
    other ? paired(await scoresBy(check, other), scores, check.task.seed) : undefined;
  const [total, sinceFall] = await Promise.all([against(scoredBy), against(fallenAt)]);
  if (!total) return { verdict: "untested", drift: { ...blank, score: null }, reference };

  const { rows, baselineScore: referenceScore, winnerScore: score, pWorse: p } = total;
  const drift = { ...blank, rows, referenceScore, score, p };
  if (p > ALPHA) {
    const recovered = sinceFall && sinceFall.pBetter <= RECOVERY_ALPHA;
    return { verdict: "steady", drift, reference: recovered ? { ...reference, fallenAt: undefined } : reference };
  }
  if (sinceFall && sinceFall.pWorse > ALPHA) return { verdict: "still-fallen", drift, reference };
  return { verdict: "fallen", drift, reference: { ...reference, fallenAt: runId } };
}

/** The finding is stored before it changes anything, so a step that runs again finds the same. */
export async function settleCheck(check: Run): Promise<Finding> {
  const { records, now } = check.ports;
  const { name } = check.task;
  const { runId } = check.ref;
  const version = check.snapshot.check?.version;
  const before = version === undefined ? undefined : await findReference(records, name, version);
  if (version === undefined || !before) throw new RunError(`Run ${runId} is no drift check, or has no reference.`);

  const { verdict, drift, reference, at } = await putOnce<Decided>(records, findingKey(runId), {
    ...(await decide(check, version, before)),
    at: now(),
  });
  await records.put(referenceKey(name, version), reference);
  if (verdict === "fallen") {
    await updateRecord<Regression>(records, regressionKey(name), (fall) =>
      fall && fall.at >= at ? undefined : { checkId: runId, at },
    );
  }
  return { verdict, drift };
}
