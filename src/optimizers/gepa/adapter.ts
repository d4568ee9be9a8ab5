/** Makes a GEPA iteration's calls to the student and the reflection model. */
import { uniq } from "es-toolkit";
import { BudgetExhausted } from "../../base/errors.ts";
import { withCaller } from "../../calls/caller.ts";
import type { Row } from "../../metrics/row.ts";
import { askForPrompt } from "../../reflection/ask-for-prompt.ts";
import { describeTask, screeningRulesFor } from "../../reflection/describe-task.ts";
import { examplesOf, type ScoredExample } from "../../reflection/examples.ts";
import { exampleForStep } from "../../reflection/prompts/evidence.ts";
import { withReflector } from "../../reflection/with-reflector.ts";
import type { RejectedProposal } from "../../run/candidate.ts";
import type { Run } from "../../run/run.ts";
import { scoreRows, studentCallsFor } from "../../scoring/score-rows.ts";
import { optimizedSteps } from "../../task/program.ts";
import { promptLength } from "../../task/prompt-text.ts";
import type { GepaAdapter } from "./iteration.ts";
import type { Pool } from "./pool.ts";
import { MUTATION_SYSTEM, mutationRequest } from "./prompt.ts";
import { seededRng } from "./rng.ts";
import { gepaSettingsOf } from "./settings.ts";
import { candidateTextOf, startingPrompts } from "./texts.ts";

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
  return [...rows].flatMap(([index, row], position) =>
    scores[position] ? [{ index, row, score: scores[position] }] : [],
  );
}

function maxLengthOf({ task }: Run, step: number): number | undefined {
  const settings = gepaSettingsOf(task);
  if (settings.name === "gepa") return undefined;
  // The 1e-6 corrects floating-point error: 1.15 × 100 gives slightly less than 115.
  return Math.floor(settings.maxLengthRatio * promptLength(startingPrompts(task)[step] ?? "") + 1e-6);
}

/**
 * The adapter for iteration number `round`. Its methods throw `BudgetExhausted` at the cap. `refused` collects the
 * proposals that screening rejects.
 */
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

    async score(prompts, split, rowIndexes) {
      const rows = new Map<number, Row>();
      for (const rowIndex of uniq(rowIndexes)) {
        const [row] = split === "train" ? [train[rowIndex]] : await run.rows(split, rowIndex, rowIndex + 1);
        if (row) rows.set(rowIndex, row);
      }
      lastScored = await scoreMinibatch(run, candidateTextOf(task, prompts), rows);
      return rowIndexes.flatMap((rowIndex) => lastScored.find(({ index }) => index === rowIndex)?.score.score ?? []);
    },

    async reflect(prompts, stepIndex) {
      const step = optimizedSteps(task)[stepIndex] ?? "";
      const examples = (await examplesOf(run, lastScored)).flatMap((example) => exampleForStep(example, step) ?? []);
      if (examples.length === 0) return undefined;

      const maxLength = maxLengthOf(run, stepIndex);
      const mutation = {
        taskDescription: describeTask(task, train, step),
        prompt: prompts[stepIndex] ?? "",
        examples,
        maxLength,
      };
      const known = pool.members.map((member) => candidateTextOf(task, member.prompts));
      const draft = await withReflector(run, (reflector) =>
        askForPrompt(reflector, {
          id: `gepa/${round}`,
          system: MUTATION_SYSTEM,
          request: (roomTokens) => mutationRequest(mutation, roomTokens),
          screen: {
            ...screeningRulesFor(task, train, { parent: candidateTextOf(task, prompts), step, known }),
            maxLength,
          },
          round,
          operator: MUTATION,
        }),
      );
      if (!draft) throw new BudgetExhausted("The cap leaves no room for another reflection.");
      refused.push(...draft.refused.map((rejection) => (task.steps ? { ...rejection, step } : rejection)));
      return draft.prompt;
    },
  };
}
