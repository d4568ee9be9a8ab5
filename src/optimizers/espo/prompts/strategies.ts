/** The strategies for asking for a new prompt. Each is plain data, so adding one needs no change to control flow. */
import type { StrategyName } from "../settings.ts";

type PaperOperator = StrategyName | "cross-pollination" | "refinement";
export type Operator = PaperOperator | "rewording";

export interface Strategy {
  /**
   * Each instruction gives one proposal. They ask for different things, because current Claude models have no
   * temperature setting that could vary the proposals.
   */
  instructions: [string, ...string[]];
  /** The strategy is skipped when the student makes no errors. */
  needsErrors?: true;
  /** The new prompt may not be longer than its parent. Screening checks this, because models overrun length limits. */
  mayNotGrow?: true;
}

export const STRATEGIES: Record<PaperOperator, Strategy> = {
  // ESPO §3.3, S1.
  "diagnostic-revision": {
    needsErrors: true,
    instructions: [
      "Revise the current prompt so that it removes the root cause of each error pattern, the largest first. Where a sentence causes errors, change that sentence rather than add an exception to it. Where one rule can cover several patterns, write one rule.",
      "Write the prompt afresh, as its owner would have if they had known of these error patterns. Open with the task in one sentence. Then give the distinctions that the student gets wrong, as a short list. Close with the exact form of the reply.",
    ],
  },
  // ESPO §3.3, S2.
  consolidation: {
    mayNotGrow: true,
    instructions: [
      "Make the current prompt shorter. Merge sentences that overlap, and drop greetings, background and advice that change no answer. Use the space that you win to make the remaining sentences exact. The new prompt must have fewer characters than the current one.",
    ],
  },
  // ESPO §3.3, S3.
  ablation: {
    instructions: [
      "Find the sentences of the current prompt that do harm: a rule that fires on inputs it was not meant for, a default that pulls replies toward one answer, or wording that invites the wrong form of reply. Delete or narrow each of them, and leave the rest as it is. Add no new rules. If nothing does harm, delete what matters least.",
    ],
  },
  // ESPO §3.3, S4.
  "factual-injection": {
    needsErrors: true,
    instructions: [
      "Add the knowledge that the student lacks. Work out from the expected answers what the labellers know and the prompt does not say: what each term or label means to them, where the line between similar ones runs, and which house conventions apply. State each as a short fact. Add only what the evidence supports.",
      "Add a compact reference to the current prompt, which the student can look its answer up in. If the answers come from a fixed set, give one line for each answer, spelled exactly as expected, with the cues that call for it. If not, give one line for each fact or convention that the errors show to be missing.",
    ],
  },
  "cross-pollination": {
    instructions: [
      "The current prompt and the other prompt both score well, on different rows. Write one prompt with the strengths of both. Start from the current prompt, take over each definition or rule that only the other has, and say nothing twice. Where they disagree, follow the one that fits the error patterns. Stay well below their combined length.",
    ],
  },
  refinement: {
    needsErrors: true,
    instructions: [
      "The current prompt is the best so far, so change little. Find what its remaining errors have in common, and sharpen the sentence that lets them through, or add one if there is none. Ignore an error that stands alone or looks mislabelled: a rule for it would cost more than it gains.",
    ],
  },
};

export interface AdaptiveStrategy extends Strategy {
  /** The request shows no rows. By default, it shows the parent's errors. */
  readsNoRows?: true;
  /** The reply opens with a diagnosis of the parent's errors. That saves the wait for a separate request. */
  diagnosesFirst?: true;
}

/** The default search's strategies: the paper's four, and one more way to consolidate. */
export const ADAPTIVE_STRATEGIES: Record<Operator, AdaptiveStrategy> = {
  ...STRATEGIES,
  consolidation: { ...STRATEGIES.consolidation, readsNoRows: true },
  rewording: {
    mayNotGrow: true,
    readsNoRows: true,
    instructions: [
      "The current prompt is the best so far, but a student often follows the same rules better in another wording. Say all that it says in a different layout and order, in plainer words, and at about two thirds of the length. Drop no rule and no possible answer.",
    ],
  },
  "cross-pollination": {
    instructions: [
      "Combine the two prompts. Start from the current prompt, and take over only the wording of the other that explains the rows where the other does better. Keep what explains the rows where the current prompt does better. Say nothing twice.",
    ],
  },
  refinement: {
    diagnosesFirst: true,
    instructions: [
      'The current prompt is the best so far. First diagnose it, in the "diagnosis" field and in under 80 words: name each mistake that recurs, and the wording that leads the student to it. Then change that wording, and nothing else. If the student ignores a rule, make it more concrete or move it, rather than repeat it. Ignore an error that stands alone or looks mislabelled: a rule for it would cost more than it gains.',
    ],
  },
};
