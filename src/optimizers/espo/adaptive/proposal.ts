/** Builds the default search's request for one proposal. Each strategy is shown only the evidence that it can use. */
import { estimateTokens } from "../../../models/cost.ts";
import type { ModelSpec } from "../../../models/model.ts";
import { askForPrompt } from "../../../reflection/ask-for-prompt.ts";
import { examplesOf } from "../../../reflection/examples.ts";
import { passagesNotIn, wordCount } from "../../../reflection/passages.ts";
import { type Example, joinSections } from "../../../reflection/prompts/evidence.ts";
import { proposalRequest } from "../../../reflection/prompts/propose.ts";
import type { Reflector } from "../../../reflection/reflector.ts";
import { editsTo, isLongPrompt, type ReplyForm, WHOLE_PROMPT } from "../../../reflection/reply-forms.ts";
import { type Draft, STARTING_CANDIDATE_ID } from "../../../run/candidate.ts";
import type { Diagnosis } from "../../../run/diagnosis.ts";
import type { Run } from "../../../run/run.ts";
import { candidateById } from "../../../scoring/candidates.ts";
import { promptLength } from "../../../task/prompt-text.ts";
import type { Task } from "../../../task/task.ts";
import { patternsFor, showDiagnosedErrors, withoutSuspects } from "../prompts/diagnosed-errors.ts";
import { NO_ERRORS, PROPOSAL_SYSTEM, showRemainingErrors } from "../prompts/propose.ts";
import { tokensPerExample } from "../prompts/room.ts";
import { ADAPTIVE_STRATEGIES } from "../prompts/strategies.ts";
import type { ProposalInput } from "../search.ts";
import {
  errorsThatFit,
  showCorrectRows,
  showDifferences,
  showFormatFaults,
  showLabelCounts,
  showStudent,
  showTried,
} from "./evidence.ts";
import { readRunners, type StoredRunner } from "./runners.ts";
import { compareRunners, type Runner } from "./standings.ts";

/** Reading is most of a search's cost. */
const MAX_EVIDENCE_TOKENS = 7000;
const ERRORS_SHARE = 0.65;
const CORRECT_ROWS_SHARE = 0.2;
const TRIED_SHARE = 0.15;

/** How far a prompt may grow. Without a number to aim at, a model writes a rule for every row. */
const EXTRA_WORDS = 120;
const WORDS_PER_LABEL = 22;

interface Sources extends ProposalInput {
  task: Task;
  student: ModelSpec;
  diagnosis: Diagnosis;
  parent: Runner;
  /** The other candidates that have been scored. */
  tried: Runner[];
  differences?: Parameters<typeof showDifferences>[0];
}

/** What the diagnosis is told besides the errors. */
export function diagnosisBackground(
  task: Task,
  labels: readonly string[],
  examples: Record<"errors" | "successes", readonly Example[]>,
  roomTokens: number,
): string {
  return joinSections(
    showStudent(task.student),
    showLabelCounts(labels, examples.errors, [...examples.errors, ...examples.successes]),
    showFormatFaults(task, labels, examples.errors),
    showCorrectRows(labels, examples, CORRECT_ROWS_SHARE * Math.min(roomTokens / 2, MAX_EVIDENCE_TOKENS)),
  );
}

function evidenceFor(sources: Sources, freeTokens: number): (string | undefined)[] {
  const { job, errors, successes, diagnosis, differences } = sources;
  const { labels } = sources.taskDescription;
  const all = [...errors, ...successes];
  const student = showStudent(sources.student);
  if (ADAPTIVE_STRATEGIES[job.operator].readsNoRows) return [student];

  const room = Math.min(freeTokens, MAX_EVIDENCE_TOKENS);
  const tried = showTried(sources.parent, sources.tried, TRIED_SHARE * room);
  if (differences) return [student, showDifferences(differences, (1 - TRIED_SHARE) * room), tried];

  const trusted = withoutSuspects(errors, diagnosis);
  const patterns = job.round === 0 ? patternsFor(diagnosis, job.step) : [];
  const shownErrors =
    patterns.length > 0
      ? showDiagnosedErrors(patterns, trusted, ERRORS_SHARE * room, tokensPerExample(room))
      : showRemainingErrors(errorsThatFit(trusted.length > 0 ? trusted : errors, ERRORS_SHARE * room), errors.length);
  return [
    student,
    showLabelCounts(labels, errors, all),
    showFormatFaults(sources.task, labels, errors),
    errors.length > 0 ? shownErrors : NO_ERRORS,
    showCorrectRows(labels, sources, CORRECT_ROWS_SHARE * room),
    tried,
  ];
}

function lengthAim({ screen, prompt }: ProposalInput): string {
  const words = Math.max(wordCount(screen.original) + EXTRA_WORDS, WORDS_PER_LABEL * (screen.labels.length + 2));
  return `Keep the new prompt under ${Math.max(words, wordCount(prompt))} words.`;
}

/** A long prompt's partner shares nearly all of its text, so only the rest is shown. */
function showChanges(prompt: string, other: string): string {
  const list = (heading: string, passages: string[]) => passages.length > 0 && [heading, ...passages].join("\n");
  return joinSections(
    "(The other prompt is the current prompt, with these changes.)",
    list("It adds:", passagesNotIn(prompt, other)),
    list("It lacks:", passagesNotIn(other, prompt)),
  );
}

/** The rows on which one parent scores below the other, with that parent's replies. */
async function readDifferences(run: Run, current: StoredRunner, other: StoredRunner) {
  const rows = await run.rows("train");
  const lossesOf = (loser: StoredRunner, winner: StoredRunner) =>
    examplesOf(
      run,
      compareRunners(loser, winner).differences.flatMap((difference, index) => {
        const [row, score] = [rows[index], loser.scores[index]];
        return difference < 0 && row && score ? [{ index, row, score }] : [];
      }),
    );
  return { otherWins: await lossesOf(current, other), currentWins: await lossesOf(other, current) };
}

async function readSources(run: Run, input: ProposalInput): Promise<Sources> {
  const { round, parents } = input.job;
  const runners = await readRunners(run, round);
  const parent = candidateById(runners, parents[0]);
  const isTried = ({ id, scores }: Runner) =>
    id !== STARTING_CANDIDATE_ID && !parents.includes(id) && scores.length > 0;
  const { program } = input.taskDescription;
  return {
    ...input,
    task: run.task,
    student: program?.steps.find(({ name }) => name === program.editing)?.model ?? run.task.student,
    diagnosis: await run.need("diagnosis"),
    parent,
    tried: runners.filter(isTried),
    ...(parents.length > 1 && { differences: await readDifferences(run, parent, candidateById(runners, parents[1])) }),
  };
}

export async function draftProposal(run: Run, reflector: Reflector, input: ProposalInput): Promise<Draft> {
  const { job, prompt } = input;
  const sources = await readSources(run, input);
  const { instructions, mayNotGrow, diagnosesFirst } = ADAPTIVE_STRATEGIES[job.operator];
  const isLong = isLongPrompt(prompt);
  const plainForm = isLong ? editsTo(prompt) : WHOLE_PROMPT;
  const form: ReplyForm = diagnosesFirst
    ? { ...plainForm, fields: { diagnosis: { type: "string", maxLength: 800 }, ...plainForm.fields } }
    : plainForm;
  const parts = {
    ...input,
    form,
    ...(isLong && input.otherPrompt && { otherPrompt: showChanges(prompt, input.otherPrompt) }),
    instruction: joinSections(instructions[job.variant] ?? instructions[0], !isLong && !mayNotGrow && lengthAim(input)),
  };
  const bareTokens = estimateTokens(PROPOSAL_SYSTEM + proposalRequest({ ...parts, evidence: evidenceFor(sources, 0) }));
  return askForPrompt(reflector, {
    id: `propose/${job.round}/${job.slot}`,
    system: PROPOSAL_SYSTEM,
    // The rest of the room is for tags, headings and a second try's note.
    request: (roomTokens) =>
      proposalRequest({ ...parts, evidence: evidenceFor(sources, Math.max(0, 0.7 * (roomTokens - bareTokens))) }),
    form,
    screen: { ...input.screen, maxLength: mayNotGrow && promptLength(prompt), rejectsWholeInputs: true },
    round: job.round,
    operator: job.operator,
  });
}
