/** ESPO §3.3: turns one job into a prompt that passes screening. A rejected proposal gets one more try. */

import { uniqBy } from "es-toolkit";
import { estimateTokens } from "../../models/cost.ts";
import { askForPrompt } from "../../reflection/ask-for-prompt.ts";
import { type Example, joinSections, showExample, type TaskDescription } from "../../reflection/prompts/evidence.ts";
import { proposalRequest } from "../../reflection/prompts/propose.ts";
import type { Reflector } from "../../reflection/reflector.ts";
import type { ScreeningRules } from "../../reflection/screening.ts";
import type { Draft } from "../../run/candidate.ts";
import type { Diagnosis } from "../../run/diagnosis.ts";
import type { StepPrompt } from "../../task/program.ts";
import { promptLength } from "../../task/prompt-text.ts";
import type { ProposalJob } from "./population.ts";
import {
  DIAGNOSIS_OF_CURRENT,
  DIAGNOSIS_OF_ORIGINAL,
  NO_ERRORS,
  PROPOSAL_SYSTEM,
  showDiagnosis,
  showFixesReminder,
  showPattern,
  showRemainingErrors,
  showSuccesses,
} from "./prompts/propose.ts";
import { STRATEGIES } from "./prompts/strategies.ts";

export interface ProposalInput {
  job: ProposalJob;
  taskDescription: TaskDescription;
  prompt: string;
  otherPrompt?: string;
  /** In a multi-step program, the prompts of the steps that this job does not change. */
  otherSteps?: StepPrompt[];
  diagnosis: Diagnosis;
  /** How `prompt` did on the training rows. Cross-pollination needs neither list. */
  errors: Example[];
  successes: Example[];
  screen: ScreeningRules;
}

/**
 * The most tokens of example rows in a request. Every proposal pays for them, and the diagnosis already sums up the
 * errors.
 */
const MAX_EVIDENCE_TOKENS = 16_000;
const MAX_TOKENS_PER_EXAMPLE = 1000;
const MIN_TOKENS_PER_EXAMPLE = 80;
const MAX_SUCCESSES = 4;
/** Tokens set aside for the strategy's instruction and the tags around the examples. */
const INSTRUCTION_TOKENS = 400;

/** Formats examples in order until `roomTokens` is used up. The result is keyed by row index. */
function examplesThatFit(examples: readonly Example[], roomTokens: number, exampleTokens: number): Map<number, string> {
  const shown = new Map<number, string>();
  let tokensLeft = roomTokens;
  for (const example of examples) {
    const { text } = showExample(example, exampleTokens);
    tokensLeft -= estimateTokens(text);
    if (tokensLeft < 0) break;
    shown.set(example.index, text);
  }
  return shown;
}

/** A round 0 job that changes one step is not shown the patterns that are blamed on other steps. */
const patternsFor = ({ job, diagnosis }: ProposalInput) =>
  diagnosis.patterns.filter(({ step }) => !job.step || !step || step === job.step);

function evidenceFor(input: ProposalInput, evidenceTokens: number): (string | undefined)[] {
  const { job, errors, successes } = input;
  const { suspects } = input.diagnosis;
  const patterns = patternsFor(input);
  const exampleTokens = Math.min(MAX_TOKENS_PER_EXAMPLE, Math.max(MIN_TOKENS_PER_EXAMPLE, evidenceTokens / 10));
  const varied = uniqBy(successes, (example) => JSON.stringify(example.row.answer)).slice(0, MAX_SUCCESSES);
  const shownSuccesses = examplesThatFit(varied, evidenceTokens / 5, exampleTokens);
  const successesText = showSuccesses(
    varied.filter((example) => shownSuccesses.has(example.index)),
    exampleTokens,
  );
  const errorTokens = evidenceTokens - estimateTokens(successesText ?? "");
  // Leave out rows whose label looks wrong, because the model would learn a wrong rule from them.
  const trusted = errors.filter((error) => !suspects.some((suspect) => suspect.index === error.index));

  if (job.round > 0) {
    const original = showDiagnosis(
      DIAGNOSIS_OF_ORIGINAL,
      patterns.map((pattern) => showPattern(pattern)),
    );
    if (job.operator !== "refinement") return [original];
    const shown = examplesThatFit(trusted.length > 0 ? trusted : errors, errorTokens, exampleTokens);
    return [original, showRemainingErrors([...shown.values()], errors.length), successesText];
  }
  if (patterns.length === 0) return [NO_ERRORS, successesText];

  // Each pattern gets its first example before any gets its second.
  const indexInPattern = (error: Example) =>
    Math.max(...patterns.map((pattern) => pattern.members.indexOf(error.index)));
  const interleaved = trusted
    .filter((error) => indexInPattern(error) >= 0)
    .sort((a, b) => indexInPattern(a) - indexInPattern(b));
  const shown = examplesThatFit(interleaved, errorTokens, exampleTokens);
  const described = patterns.map((pattern) =>
    showPattern(
      pattern,
      pattern.members.flatMap((index) => shown.get(index) ?? []),
    ),
  );
  return [showDiagnosis(DIAGNOSIS_OF_CURRENT, described), successesText];
}

function requestFor(input: ProposalInput, roomTokens: number): string {
  const { instructions, needsErrors } = STRATEGIES[input.job.operator];
  // Measured without the instruction, so that every strategy of a round is shown the same examples.
  const bareRequest = proposalRequest({ ...input, evidence: evidenceFor(input, 0), instruction: "" });
  const fixes = input.job.round === 0 ? showFixesReminder(patternsFor(input)) : undefined;
  const freeTokens = roomTokens - estimateTokens(PROPOSAL_SYSTEM + bareRequest);
  const evidenceTokens = Math.min(
    MAX_EVIDENCE_TOKENS,
    freeTokens / 2,
    freeTokens - estimateTokens(fixes ?? "") - INSTRUCTION_TOKENS,
  );
  const instruction = joinSections(needsErrors && fixes, instructions[input.job.variant] ?? instructions[0]);
  return proposalRequest({ ...input, evidence: evidenceFor(input, Math.max(0, evidenceTokens)), instruction });
}

export function draftProposal(reflector: Reflector, input: ProposalInput): Promise<Draft> {
  const { round, slot: jobIndex, operator } = input.job;
  const screen = { ...input.screen, maxLength: STRATEGIES[operator].mayNotGrow && promptLength(input.prompt) };
  const request = (roomTokens: number) => requestFor(input, roomTokens);
  return askForPrompt(reflector, {
    id: `propose/${round}/${jobIndex}`,
    system: PROPOSAL_SYSTEM,
    request,
    screen,
    round,
    operator,
  });
}
