/** The report's sections on the search: the candidates, and the proposals that screening rejected. */
import { upperFirst } from "es-toolkit";
import { count, percent, wholeNumber } from "../../base/format.ts";
import { type CandidateResult, endedOnTraining, resamplesIn } from "../../results/result.ts";
import type { RejectedProposal } from "../../run/candidate.ts";
import { excerpt, limitList, type Report } from "../report.ts";
import { html, type Markup } from "./markup.ts";
import { collapsible, leftOutNote, type Section, textBlock } from "./parts.ts";
import { plot } from "./plot.ts";

const MAX_REJECTED = 30;
const MAX_CHARACTERS = { candidate: 20_000, rejected: 2000, reason: 400 };

const originName = (origin: CandidateResult["origin"]) =>
  upperFirst(origin === "cross-pollination" ? origin : origin.replace("-", " "));

const promptBox = (prompt: string, maxCharacters: number) =>
  html`<div class="prompt">${textBlock(excerpt(prompt, maxCharacters))}</div>`;

function ancestorsOf(candidate: CandidateResult, all: readonly CandidateResult[]): CandidateResult[] {
  // Parents are listed before their children, so one pass in reverse order finds every ancestor.
  const ids = new Set([candidate.id]);
  for (const { id, parents } of all.toReversed()) if (ids.has(id)) for (const parent of parents) ids.add(parent);
  return all.filter(({ id }) => ids.has(id));
}

const describeOrigin = ({ origin, parents }: CandidateResult) =>
  `${originName(origin)}${parents.length > 0 ? ` of ${parents.join(" and ")}` : ""}`;

const scoreOn = (score: number, rows: number, split: string) => `${percent(score)} on ${count(rows, `${split} row`)}`;

function candidateItem(candidate: CandidateResult, { result, selected }: Report): Markup {
  const { id, prompt, round, length, trainingScore, trainingRows, validationScore, validationRows, wins } = candidate;
  const training = trainingScore !== null && trainingRows > 0 && scoreOn(trainingScore, trainingRows, "training");
  const validation = validationScore !== null && scoreOn(validationScore, validationRows, "validation");
  const score = validation || (endedOnTraining(candidate) ? training : "not fully scored");
  const summary = html`<span class="candidate"><span class="who"><code>${id}</code> ${describeOrigin(candidate)}
    ${id === selected && html`<span class="badge">winner</span>`}</span> <span>${score}</span> <span>${count(length, "character")}</span>
    <span>${resamplesIn(result.candidates) > 0 && (wins === null ? "dropped" : count(wins, "win"))}</span></span>`;
  const ancestors = ancestorsOf(candidate, result.candidates);
  const ancestry = ancestors
    .map((ancestor) => `${ancestor.id} (${describeOrigin(ancestor).toLowerCase()})`)
    .join(", then ");
  const lineage =
    ancestors.length > 1 &&
    html`<p class="small">${round === 0 ? "A first proposal" : `From round ${round}`}. Lineage: ${ancestry}.</p>`;
  const alsoTraining = validation && training && html`<p class="small">It scores ${training}.</p>`;
  return html`<li>${collapsible(summary, [lineage, alsoTraining, promptBox(prompt, MAX_CHARACTERS.candidate)])}</li>`;
}

function introOf(candidates: readonly CandidateResult[]): string {
  if (candidates.length === 1) return "No proposal reached scoring, so the starting prompt was the only candidate.";
  const upTo = (rows: "trainingRows" | "validationRows") => Math.max(...candidates.map((candidate) => candidate[rows]));
  const validationRows = `up to ${count(upTo("validationRows"), "validation row")}`;
  const validated = candidates.filter(({ validationScore }) => validationScore !== null).length;
  const where = candidates.some(endedOnTraining)
    ? `up to ${count(upTo("trainingRows"), "training row")}, where the weaker were dropped early${validated > 0 ? `. Of these, ${validated} competed on ${validationRows}` : ""}`
    : validationRows;
  return `${count(candidates.length, "prompt")} competed on ${where}. These scores were used to choose the winner, so they tend to overrate it.`;
}

export function candidatesSection(report: Report): Section {
  const { candidates } = report.result;
  const body = html`<p class="intro">${introOf(candidates)}</p>${plot(report)}
    <ol class="list">${candidates.map((candidate) => candidateItem(candidate, report))}</ol>`;
  return { id: "candidates", title: "Candidates", short: "Candidates", body };
}

function rejectedItem({ operator, round, reason, prompt }: RejectedProposal): Markup {
  const summary = html`<bdi>${excerpt(reason, MAX_CHARACTERS.reason).text}</bdi>
    <span class="small">${originName(operator)}${round > 0 && `, round ${wholeNumber(round)}`}</span>`;
  return html`<li>${prompt?.trim() ? collapsible(summary, promptBox(prompt, MAX_CHARACTERS.rejected)) : html`<p>${summary}</p>`}</li>`;
}

export function rejectedSection({ result }: Report): Section | undefined {
  if (result.refused.length === 0) return undefined;
  const rejected = limitList(result.refused, MAX_REJECTED);
  const body = html`<p class="intro">${count(rejected.total, "proposal")} failed a check before any scoring was paid for.</p>
    <ol class="list">${rejected.shown.map(rejectedItem)}</ol>${leftOutNote(rejected, "proposal")}`;
  return { id: "refused", title: "Rejected proposals", short: "Rejected", body };
}
