/** ESPO §3.3: turns one job into a prompt that has passed the screen, with one more try after a refusal. */

import { uniqBy } from "es-toolkit";
import { estimateTokens } from "../../models/cost.ts";
import { askForPrompt } from "../../reflection/ask-for-prompt.ts";
import { type Example, sections, showExample, type TaskDescription } from "../../reflection/prompts/evidence.ts";
import { proposalRequest } from "../../reflection/prompts/propose.ts";
import type { Reflector } from "../../reflection/reflector.ts";
import type { Screen } from "../../reflection/screening.ts";
import type { Draft } from "../../run/candidate.ts";
import type { Diagnosis } from "../../run/diagnosis.ts";
import type { StepPrompt } from "../../task/program.ts";
import { lengthOf } from "../../task/prompt-text.ts";
import type { Job } from "./population.ts";
import {
  DIAGNOSIS_OF_CURRENT,
  DIAGNOSIS_OF_ORIGINAL,
  NO_ERRORS,
  PROPOSAL_SYSTEM,
  recallFixes,
  showDiagnosis,
  showPattern,
  showRemainingErrors,
  showSuccesses,
} from "./prompts/propose.ts";
import { STRATEGIES } from "./prompts/strategies.ts";

export interface ProposalInput {
  job: Job;
  brief: TaskDescription;
  prompt: string;
  otherPrompt?: string;
  /** In a program, the prompts that stay as they are. */
  otherSteps?: StepPrompt[];
  diagnosis: Diagnosis;
  /** How `prompt` did on the training rows. Cross-pollination needs neither list. */
  errors: Example[];
  successes: Example[];
  screen: Screen;
}

/** The diagnosis has read everything. A proposal needs enough rows to stay concrete, and each call pays for them. */
const MAX_EVIDENCE_TOKENS = 16_000;
const MAX_TOKENS_AN_EXAMPLE = 1000;
const MIN_TOKENS_AN_EXAMPLE = 80;
const MAX_SUCCESSES = 4;
/** A strategy's instruction, and the tags around the examples. */
const INSTRUCTION_TOKENS = 400;

/** As many examples as fit, in order. */
function fitting(examples: readonly Example[], roomTokens: number, exampleTokens: number): Map<number, string> {
  const shown = new Map<number, string>();
  let left = roomTokens;
  for (const example of examples) {
    const { text } = showExample(example, exampleTokens);
    left -= estimateTokens(text);
    if (left < 0) break;
    shown.set(example.index, text);
  }
  return shown;
}

/** A first proposal for one step is not asked to mend another's errors. */
const patternsFor = ({ job, diagnosis }: ProposalInput) =>
  diagnosis.patterns.filter(({ step }) => !job.step || !step || step === job.step);

function evidenceFor(input: ProposalInput, room: number): (string | undefined)[] {
  const { job, errors, successes } = input;
  const { suspects } = input.diagnosis;
  const patterns = patternsFor(input);
  const exampleTokens = Math.min(MAX_TOKENS_AN_EXAMPLE, Math.max(MIN_TOKENS_AN_EXAMPLE, room / 10));
  const varied = uniqBy(successes, (example) => JSON.stringify(example.row.answer)).slice(0, MAX_SUCCESSES);
  const roomFor = fitting(varied, room / 5, exampleTokens);
  const working = showSuccesses(
    varied.filter((example) => roomFor.has(example.index)),
    exampleTokens,
  );
  const errorRoom = room - estimateTokens(working ?? "");
  // A rule learned from a wrong label would be a wrong rule.
  const trusted = errors.filter((error) => !suspects.some((suspect) => suspect.index === error.index));

  if (job.round > 0) {
    const original = showDiagnosis(
      DIAGNOSIS_OF_ORIGINAL,
      patterns.map((pattern) => showPattern(pattern)),
    );
    if (job.operator !== "refinement") return [original];
    const shown = fitting(trusted.length > 0 ? trusted : errors, errorRoom, exampleTokens);
    return [original, showRemainingErrors([...shown.values()], errors.length), working];
  }
  if (patterns.length === 0) return [NO_ERRORS, working];

  // Each pattern gets its first example before any gets its second.
  const turn = (error: Example) => Math.max(...patterns.map((pattern) => pattern.members.indexOf(error.index)));
  const inTurn = trusted.filter((error) => turn(error) >= 0).sort((a, b) => turn(a) - turn(b));
  const shown = fitting(inTurn, errorRoom, exampleTokens);
  const described = patterns.map((pattern) =>
    showPattern(
      pattern,
      pattern.members.flatMap((index) => shown.get(index) ?? []),
    ),
  );
  return [showDiagnosis(DIAGNOSIS_OF_CURRENT, described), working];
}

function requestFor(input: ProposalInput, roomTokens: number): string {
  const { instructions, needsErrors } = STRATEGIES[input.job.operator];
  // Measured without the instruction, so that every strategy of a round is shown the same examples.
  const frame = proposalRequest({ ...input, evidence: evidenceFor(input, 0), instruction: "" });
  const fixes = input.job.round === 0 ? recallFixes(patternsFor(input)) : undefined;
  const free = roomTokens - estimateTokens(PROPOSAL_SYSTEM + frame);
  const room = Math.min(MAX_EVIDENCE_TOKENS, free / 2, free - estimateTokens(fixes ?? "") - INSTRUCTION_TOKENS);
  const instruction = sections(needsErrors && fixes, instructions[input.job.variant] ?? instructions[0]);
  return proposalRequest({ ...input, evidence: evidenceFor(input, Math.max(0, room)), instruction });
}

export function draftProposal(reflector: Reflector, input: ProposalInput): Promise<Draft> {
  const { round, slot, operator } = input.job;
  const screen = { ...input.screen, maxLength: STRATEGIES[operator].mayNotGrow && lengthOf(input.prompt) };
  const request = (roomTokens: number) => requestFor(input, roomTokens);
  return askForPrompt(reflector, {
    id: `propose/${round}/${slot}`,
    system: PROPOSAL_SYSTEM,
    request,
    screen,
    round,
    operator,
  });
}
