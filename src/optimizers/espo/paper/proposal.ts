/** ESPO §3.3: turns one job into a prompt that passes screening. A rejected proposal gets one more try. */

import { uniqBy } from "es-toolkit";
import { RunError } from "../../../base/errors.ts";
import { estimateTokens } from "../../../models/cost.ts";
import { askForPrompt } from "../../../reflection/ask-for-prompt.ts";
import { type Example, joinSections, showExample } from "../../../reflection/prompts/evidence.ts";
import { proposalRequest } from "../../../reflection/prompts/propose.ts";
import type { Reflector } from "../../../reflection/reflector.ts";
import type { Draft } from "../../../run/candidate.ts";
import type { Diagnosis } from "../../../run/diagnosis.ts";
import { promptLength } from "../../../task/prompt-text.ts";
import { patternsFor, showDiagnosedErrors, withoutSuspects } from "../prompts/diagnosed-errors.ts";
import {
  DIAGNOSIS_OF_ORIGINAL,
  NO_ERRORS,
  PROPOSAL_SYSTEM,
  showDiagnosis,
  showFixesReminder,
  showPattern,
  showRemainingErrors,
  showSuccesses,
} from "../prompts/propose.ts";
import { itemsThatFit, tokensPerExample } from "../prompts/room.ts";
import { type Operator, STRATEGIES, type Strategy } from "../prompts/strategies.ts";
import type { ProposalInput } from "../search.ts";

type Sources = ProposalInput & { diagnosis: Diagnosis };

/**
 * The most tokens of example rows in a request. Every proposal pays for them, and the diagnosis already sums up the
 * errors.
 */
const MAX_EVIDENCE_TOKENS = 16_000;
const MAX_SUCCESSES = 4;
/** Tokens set aside for the strategy's instruction and the tags around the examples. */
const INSTRUCTION_TOKENS = 400;

function strategyOf({ job: { operator } }: Sources): Strategy {
  const strategies: Partial<Record<Operator, Strategy>> = STRATEGIES;
  const strategy = strategies[operator];
  if (!strategy) throw new RunError(`The paper has no strategy "${operator}".`);
  return strategy;
}

function evidenceFor(input: Sources, evidenceTokens: number): (string | undefined)[] {
  const { job, diagnosis, errors, successes } = input;
  const patterns = patternsFor(diagnosis, job.step);
  const exampleTokens = tokensPerExample(evidenceTokens);
  const show = (example: Example) => showExample(example, exampleTokens).text;
  const varied = uniqBy(successes, (example) => JSON.stringify(example.row.answer)).slice(0, MAX_SUCCESSES);
  const successesText = showSuccesses([...itemsThatFit(varied, show, evidenceTokens / 5).keys()], exampleTokens);
  const errorTokens = evidenceTokens - estimateTokens(successesText ?? "");
  const trusted = withoutSuspects(errors, diagnosis);

  if (job.round > 0) {
    const original = showDiagnosis(
      DIAGNOSIS_OF_ORIGINAL,
      patterns.map((pattern) => showPattern(pattern)),
    );
    if (job.operator !== "refinement") return [original];
    const shown = itemsThatFit(trusted.length > 0 ? trusted : errors, show, errorTokens);
    return [original, showRemainingErrors([...shown.values()], errors.length), successesText];
  }
  if (patterns.length === 0) return [NO_ERRORS, successesText];
  return [showDiagnosedErrors(patterns, trusted, errorTokens, exampleTokens), successesText];
}

function requestFor(input: Sources, roomTokens: number): string {
  const { instructions, needsErrors } = strategyOf(input);
  // Measured without the instruction, so that every strategy of a round is shown the same examples.
  const bareRequest = proposalRequest({ ...input, evidence: evidenceFor(input, 0), instruction: "" });
  const fixes = input.job.round === 0 ? showFixesReminder(patternsFor(input.diagnosis, input.job.step)) : undefined;
  const freeTokens = roomTokens - estimateTokens(PROPOSAL_SYSTEM + bareRequest);
  const evidenceTokens = Math.min(
    MAX_EVIDENCE_TOKENS,
    freeTokens / 2,
    freeTokens - estimateTokens(fixes ?? "") - INSTRUCTION_TOKENS,
  );
  const instruction = joinSections(needsErrors && fixes, instructions[input.job.variant] ?? instructions[0]);
  return proposalRequest({ ...input, evidence: evidenceFor(input, Math.max(0, evidenceTokens)), instruction });
}

export function draftProposal(reflector: Reflector, input: Sources): Promise<Draft> {
  const { round, slot: jobIndex, operator } = input.job;
  const screen = { ...input.screen, maxLength: strategyOf(input).mayNotGrow && promptLength(input.prompt) };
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
