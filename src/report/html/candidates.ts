/** The search: who competed, and who was turned away. */
import { upperFirst } from "es-toolkit";
import { count, percent } from "../../base/format.ts";
import { type CandidateResult, resamplesIn } from "../../results/result.ts";
import type { RejectedProposal } from "../../run/candidate.ts";
import { whole } from "../measures.ts";
import { excerpt, type Report, some } from "../report.ts";
import { html, type Markup } from "./markup.ts";
import { fold, leftOut, type Section, text } from "./parts.ts";
import { plot } from "./plot.ts";

const MAX_REFUSED = 30;
const MAX_CHARACTERS = { candidate: 20_000, refused: 2000, reason: 400 };

const originName = (origin: CandidateResult["origin"]) =>
  upperFirst(origin === "cross-pollination" ? origin : origin.replace("-", " "));

const boxed = (prompt: string, most: number) => html`<div class="prompt">${text(excerpt(prompt, most))}</div>`;

function ancestorsOf(candidate: CandidateResult, all: readonly CandidateResult[]): CandidateResult[] {
  // Parents are older than their children, so one pass from the youngest finds them all.
  const line = new Set([candidate.id]);
  for (const { id, parents } of all.toReversed()) if (line.has(id)) for (const parent of parents) line.add(parent);
  return all.filter(({ id }) => line.has(id));
}

const birthOf = ({ origin, parents }: CandidateResult) =>
  `${originName(origin)}${parents.length > 0 ? ` of ${parents.join(" and ")}` : ""}`;

function candidateItem(candidate: CandidateResult, { result, selected }: Report): Markup {
  const { id, prompt, round, length, validationScore, validationRows, wins } = candidate;
  const score =
    validationScore === null ? "not fully scored" : `${percent(validationScore)} on ${count(validationRows, "row")}`;
  const summary = html`<span class="candidate"><span class="who"><code>${id}</code> ${birthOf(candidate)}
    ${id === selected && html`<span class="badge">winner</span>`}</span> <span>${score}</span> <span>${count(length, "character")}</span>
    <span>${resamplesIn(result.candidates) > 0 && (wins === null ? "dropped" : count(wins, "win"))}</span></span>`;
  const line = ancestorsOf(candidate, result.candidates);
  const steps = line.map((one) => `${one.id} (${birthOf(one).toLowerCase()})`).join(", then ");
  const lineage =
    line.length > 1 &&
    html`<p class="small">${round === 0 ? "A first proposal" : `From round ${round}`}. Lineage: ${steps}.</p>`;
  return html`<li>${fold(summary, [lineage, boxed(prompt, MAX_CHARACTERS.candidate)])}</li>`;
}

export function candidatesSection(report: Report): Section {
  const { candidates } = report.result;
  const rows = Math.max(...candidates.map((candidate) => candidate.validationRows));
  const intro =
    candidates.length === 1
      ? "No proposal came as far as scoring, so the starting prompt stood alone."
      : `${count(candidates.length, "prompt")} competed on up to ${count(rows, "validation row")}. Scores that help to choose a winner tend to flatter it.`;
  const body = html`<p class="intro">${intro}</p>${plot(report)}
    <ol class="list">${candidates.map((candidate) => candidateItem(candidate, report))}</ol>`;
  return { id: "candidates", title: "Candidates", short: "Candidates", body };
}

function refusalItem({ operator, round, reason, prompt }: RejectedProposal): Markup {
  const summary = html`<bdi>${excerpt(reason, MAX_CHARACTERS.reason).text}</bdi>
    <span class="small">${originName(operator)}${round > 0 && `, round ${whole(round)}`}</span>`;
  return html`<li>${prompt?.trim() ? fold(summary, boxed(prompt, MAX_CHARACTERS.refused)) : html`<p>${summary}</p>`}</li>`;
}

export function refusedSection({ result }: Report): Section | undefined {
  if (result.refused.length === 0) return undefined;
  const refused = some(result.refused, MAX_REFUSED);
  const body = html`<p class="intro">${count(refused.total, "proposal")} failed a check before any scoring was paid for.</p>
    <ol class="list">${refused.shown.map(refusalItem)}</ol>${leftOut(refused, "proposal")}`;
  return { id: "refused", title: "Refused proposals", short: "Refused", body };
}
