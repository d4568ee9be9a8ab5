/** The search in the store: one small record for each iteration, and one for each member of the pool. */
import { sortBy } from "es-toolkit";
import type { RejectedProposal } from "../../run/candidate.ts";
import type { Run } from "../../run/run.ts";
import { readCompleteScores } from "../../scoring/scores.ts";
import { runPartition } from "../../store/keys.ts";
import { MUTATION } from "./adapter.ts";
import { firstProgress, type GepaProgress } from "./iteration.ts";
import { type Child, type Member, memberOf, type Pool, poolOf } from "./pool.ts";
import { startingPrompts, textOf } from "./texts.ts";

type StoredProgress = GepaProgress & { refused?: RejectedProposal[] };
type StoredMember = Member & { place: number };
type GepaFacts = Record<`gepa#${number}`, StoredProgress> & Record<`gepa-member#${number}`, StoredMember>;

export const idOf = (place: number): string => `c${place}`;

/** The place in the pool of the last child accepted. */
export const newestPlace = ({ nextSteps }: GepaProgress): number => nextSteps.length - 1;

/** Tells the rest of the run what an iteration made. The next one starts only after this. */
async function publish(run: Run, progress: StoredProgress): Promise<GepaProgress> {
  const { refused = [], ...rest } = progress;
  const { child, iterations: round } = progress;
  const candidates = (child ? [child] : []).map(({ prompts, parents }) => ({
    id: idOf(newestPlace(progress)),
    prompt: textOf(run.task, prompts),
    origin: parents.length > 1 ? "merge" : MUTATION,
    parents: parents.map(idOf),
    round,
  }));
  if (child || refused.length > 0) await run.record(`generation#${round}`, { candidates, refused });
  return rest;
}

/** Returns what stands, which is another's if the step ran twice at once. */
export async function saveProgress(run: Run, progress: StoredProgress): Promise<GepaProgress> {
  return publish(run, await run.withFacts<GepaFacts>().record(`gepa#${progress.iterations}`, progress));
}

/** The last iteration stored, which is `from` or a later one. Strides double and then halve, so a resume takes few reads. */
export async function readGepaProgress(run: Run, from: number): Promise<GepaProgress> {
  const find = (iterations: number) => run.withFacts<GepaFacts>().find(`gepa#${iterations}`);
  let last: StoredProgress = (from > 0 && (await find(from))) || firstProgress(run.snapshot.rows.validation);
  for (let stride = 1, growing = true; stride >= 1; stride *= growing ? 2 : 0.5) {
    const later = await find(last.iterations + stride);
    if (later) last = later;
    else growing = false;
  }
  return publish(run, last);
}

export async function readPool(run: Run, progress: GepaProgress): Promise<Pool> {
  const stored = await run.ports.records.query<StoredMember>(runPartition(run.ref.runId), "gepa-member#");
  const members = stored.map(({ value }) => value).filter(({ place }) => place <= newestPlace(progress));
  return poolOf(sortBy(members, ["place"]));
}

/** The pool with the candidate that waits for its validation scores, if one does. Nothing while it lacks any. */
export async function withNewcomer(run: Run, progress: GepaProgress, pool: Pool): Promise<Pool | undefined> {
  const place = newestPlace(progress);
  if (place < pool.members.length) return pool;
  const scores = await readCompleteScores(run, "validation", idOf(place));
  if (!scores) return undefined;
  const child: Child = progress.child ?? { prompts: startingPrompts(run.task), parents: [] };
  const member = await run.withFacts<GepaFacts>().record(`gepa-member#${place}`, { ...memberOf(child, scores), place });
  return poolOf([...pool.members, member]);
}
