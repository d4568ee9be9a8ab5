/** An iteration's calls to the student and the reflection model. */
import { uniq } from "es-toolkit";
import { BudgetExhausted } from "../../base/errors.ts";
import { withCaller } from "../../calls/caller.ts";
import type { Row } from "../../metrics/row.ts";
import { askForPrompt } from "../../reflection/ask-for-prompt.ts";
import { examplesOf, type ScoredExample } from "../../reflection/examples.ts";
import { seenBy } from "../../reflection/prompts/evidence.ts";
import { describeTask, screenFor, withReflector } from "../../reflection/reflection.ts";
import type { RejectedProposal } from "../../run/candidate.ts";
import type { Run } from "../../run/run.ts";
import { scoreRows, studentCallsFor } from "../../scoring/score-rows.ts";
import { optimizedSteps } from "../../task/program.ts";
import { lengthOf } from "../../task/prompt-text.ts";
import type { GepaAdapter } from "./iteration.ts";
import type { Pool } from "./pool.ts";
import { MUTATION_SYSTEM, mutationRequest } from "./prompt.ts";
import { seededRng } from "./rng.ts";
import { gepaSettingsOf } from "./settings.ts";
import { startingPrompts, textOf } from "./texts.ts";

export const MUTATION = "reflective-mutation";

/** Throws `BudgetExhausted` at the cap. `rows` are keyed by their index in the split. */
async function scoreMinibatch(run: Run, prompt: string, rows: Map<number, Row>): Promise<ScoredExample[]> {
  const { task } = run;
  const pairs = [...rows.values()].map((row) => ({ prompt, row, isProposal: prompt !== task.prompt }));
  const concurrency = Math.min(task.concurrency, rows.size);
  const options = { purpose: "search", concurrency, expectedCalls: studentCallsFor(task, rows.size) } as const;
  const { scores, fault, capReached } = await withCaller(run, options, (callModel) =>
    scoreRows(run, pairs, { callModel, concurrency, silent: true }),
  );
  if (fault) throw fault;
  if (capReached) {
    await run.record("exhausted#search", true);
    throw new BudgetExhausted("The cap leaves no room for another call.");
  }
  return [...rows].flatMap(([index, row], at) => (scores[at] ? [{ index, row, score: scores[at] }] : []));
}

function maxLengthOf({ task }: Run, step: number): number | undefined {
  const settings = gepaSettingsOf(task);
  if (settings.name === "gepa") return undefined;
  // 1.15 × 100 falls a rounding error short of 115.
  return Math.floor(settings.maxLengthRatio * lengthOf(startingPrompts(task)[step] ?? "") + 1e-6);
}

/** For the iteration whose facts go under `round`. It throws `BudgetExhausted` at the cap, and gathers what the screen refuses. */
export function gepaAdapter(
  run: Run,
  train: Row[],
  pool: Pool,
  round: number,
): GepaAdapter & { refused: RejectedProposal[] } {
  const { task } = run;
  const refused: RejectedProposal[] = [];
  let lastScored: ScoredExample[] = [];

  return {
    refused,
    rng: seededRng(task.seed, round),

    async score(prompts, split, places) {
      const rows = new Map<number, Row>();
      for (const place of uniq(places)) {
        const [row] = split === "train" ? [train[place]] : await run.rows(split, place, place + 1);
        if (row) rows.set(place, row);
      }
      lastScored = await scoreMinibatch(run, textOf(task, prompts), rows);
      return places.flatMap((place) => lastScored.find(({ index }) => index === place)?.score.score ?? []);
    },

    async reflect(prompts, at) {
      const step = optimizedSteps(task)[at] ?? "";
      const examples = (await examplesOf(run, lastScored)).flatMap((example) => seenBy(example, step) ?? []);
      if (examples.length === 0) return undefined;

      const maxLength = maxLengthOf(run, at);
      const mutation = { brief: describeTask(task, train, step), prompt: prompts[at] ?? "", examples, maxLength };
      const known = pool.members.map((member) => textOf(task, member.prompts));
      const draft = await withReflector(run, (reflector) =>
        askForPrompt(reflector, {
          id: `gepa/${round}`,
          system: MUTATION_SYSTEM,
          request: (roomTokens) => mutationRequest(mutation, roomTokens),
          screen: { ...screenFor(task, train, { parent: textOf(task, prompts), step, known }), maxLength },
          round,
          operator: MUTATION,
        }),
      );
      if (!draft) throw new BudgetExhausted("The cap leaves no room for another reflection.");
      refused.push(...draft.refused.map((refusal) => (task.steps ? { ...refusal, step } : refusal)));
      return draft.prompt;
    },
  };
}
