/** An iteration's calls to the student and the reflection model. */
import { uniq } from "es-toolkit";
import pLimit from "p-limit";
import { BudgetExhausted } from "../../base/errors.ts";
import { withCaller } from "../../calls/caller.ts";
import { askForPrompt } from "../../reflection/ask-for-prompt.ts";
import { examplesOf, type ScoredExample } from "../../reflection/examples.ts";
import { seenBy } from "../../reflection/prompts/evidence.ts";
import { briefOf, screenFor, withReflector } from "../../reflection/reflection.ts";
import { lengthOf } from "../../reflection/screening.ts";
import type { Run } from "../../run/run.ts";
import { scoreRow } from "../../scoring/score-row.ts";
import { optimizedSteps, stepsOf } from "../../task/program.ts";
import type { Row } from "../../task/task.ts";
import type { RefusedProposal } from "../espo/population.ts";
import type { World } from "./iteration.ts";
import type { Pool } from "./pool.ts";
import { MUTATION_SYSTEM, mutationRequest } from "./prompt.ts";
import { seededChance } from "./rng.ts";
import { gepaSettingsOf } from "./settings.ts";
import { startingPrompts, textOf } from "./texts.ts";

export const MUTATION = "reflective-mutation";

/** After an error no row starts, but those under way finish, so that their replies are stored. */
async function scoreHandful(run: Run, text: string, rows: Map<number, Row>): Promise<ScoredExample[]> {
  const { task } = run;
  const slots = Math.min(task.concurrency, rows.size);
  const expectedCalls = rows.size * task.optimizer.samples * stepsOf(task).length;
  const errors: unknown[] = [];
  const scored = await withCaller(run, { purpose: "search", slots, expectedCalls }, (ask) =>
    pLimit(slots).map([...rows], async ([index, row]) => {
      if (errors.length > 0) return [];
      try {
        return [{ index, row, score: await scoreRow(task, text, row, ask, run, { isProposal: text !== task.prompt }) }];
      } catch (error) {
        errors.push(error);
        return [];
      }
    }),
  );
  if (errors.length === 0) return scored.flat();
  const fault = errors.find((error) => !(error instanceof BudgetExhausted));
  if (!fault) await run.record("exhausted#search", true);
  throw fault ?? errors[0];
}

function maxLengthOf({ task }: Run, step: number): number | undefined {
  const settings = gepaSettingsOf(task);
  if (settings.name === "gepa") return undefined;
  // 1.15 × 100 falls a rounding error short of 115.
  return Math.floor(settings.maxLengthRatio * lengthOf(startingPrompts(task)[step] ?? "") + 1e-6);
}

/** For the iteration whose facts go under `round`. It throws `BudgetExhausted` at the cap, and gathers what the screen refuses. */
export function worldOf(run: Run, train: Row[], pool: Pool, round: number): World & { refused: RefusedProposal[] } {
  const { task } = run;
  const refused: RefusedProposal[] = [];
  let lastScored: ScoredExample[] = [];

  return {
    refused,
    chance: seededChance(task.seed, round),

    async score(prompts, split, places) {
      const rows = new Map<number, Row>();
      for (const place of uniq(places)) {
        const [row] = split === "train" ? [train[place]] : await run.rows(split, place, place + 1);
        if (row) rows.set(place, row);
      }
      lastScored = await scoreHandful(run, textOf(task, prompts), rows);
      return places.flatMap((place) => lastScored.find(({ index }) => index === place)?.score.score ?? []);
    },

    async reflect(prompts, at) {
      const step = optimizedSteps(task)[at] ?? "";
      const examples = (await examplesOf(run, lastScored)).flatMap((example) => seenBy(example, step) ?? []);
      if (examples.length === 0) return undefined;

      const maxLength = maxLengthOf(run, at);
      const mutation = { brief: briefOf(task, train, step), prompt: prompts[at] ?? "", examples, maxLength };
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
