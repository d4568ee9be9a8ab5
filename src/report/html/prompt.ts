import { baselineName, hasChanged, stepChanges } from "../measures.ts";
import { type Passage, promptDiff } from "../prompt-diff.ts";
import type { Report } from "../report.ts";
import { type Content, html, type Markup } from "./markup.ts";
import { collapsible, promptBlock, type Section } from "./parts.ts";

function highlighted(passage: Passage): Content {
  if ("kept" in passage) return passage.kept;
  return [passage.removed && html`<del>${passage.removed}</del>`, passage.added && html`<ins>${passage.added}</ins>`];
}

const copyable = (prompt: string, file: string) =>
  html`${promptBlock(prompt, "whole")}<p class="small"><span class="on-screen">One click selects it all.</span> It is also in <code>${file}</code>.</p>`;

function stepChange(
  { name, before, after }: { name: string; before: string; after: string },
  beforeName: string,
): Markup {
  const heading = html`<h3>Step <code>${name}</code></h3>`;
  if (before === after) return html`${heading}${collapsible("Unchanged", promptBlock(after), { prints: true })}`;
  const passages = promptDiff(before, after);
  if (passages) return html`${heading}${promptBlock(passages.map(highlighted))}`;
  return html`${heading}<div class="pair"><div><p class="small">${beforeName}</p>${promptBlock(before)}</div>
    <div><p class="small">Winner</p>${promptBlock(after)}</div></div>`;
}

export function promptSection({ result }: Report): Section {
  const { baseline, winner } = result;
  const link = { id: "prompt", short: "Prompt" };
  if (!hasChanged(result))
    return { ...link, title: "The prompt to keep", body: copyable(baseline.prompt, "prompt.md") };

  const beforeName = baselineName(result);
  const advice =
    result.prompt !== winner.prompt &&
    `The evidence does not ${result.promotion.outcome === "proposed" ? "prove" : "support"} this change, so prompt.md still holds the ${beforeName.toLowerCase()}.`;
  const title = "What changed in the prompt";
  const steps = stepChanges(result);
  if (steps) {
    const body = html`<p class="intro">From the ${beforeName.toLowerCase()} to the winner, step by step: <del>removed</del> and <ins>added</ins>. ${advice}</p>
      ${steps.map((step) => stepChange(step, beforeName))}${collapsible("The whole winner, to copy", copyable(winner.prompt, "winner.md"), { prints: true })}`;
    return { ...link, title, body };
  }
  const passages = promptDiff(baseline.prompt, winner.prompt);
  const body = passages
    ? html`<p class="intro">From the ${beforeName.toLowerCase()} to the winner: <del>removed</del> and <ins>added</ins>. ${advice}</p>
        ${promptBlock(passages.map(highlighted))}${collapsible("The whole winner, to copy", copyable(winner.prompt, "winner.md"), { prints: true })}`
    : html`<p class="intro">The two prompts share too little to mark the changes, so here are both. ${advice}</p><div class="pair">
        <div><h3>${beforeName}</h3>${promptBlock(baseline.prompt)}</div>
        <div><h3>Winner</h3>${copyable(winner.prompt, "winner.md")}</div></div>`;
  return { ...link, title, body };
}
