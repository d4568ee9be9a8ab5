import { count, dollars, wholeNumber } from "../../base/format.ts";
import { baselineName, hasChanged, lengthMeasure, servingMeasures } from "../measures.ts";
import type { Report } from "../report.ts";
import { html } from "./markup.ts";
import { htmlTable, type Section } from "./parts.ts";

export function runCostSection({ result: { usage }, maxCostUsd }: Report): Section {
  const figure = (name: string, value: string, remark?: string) =>
    html`<div><dt>${name}</dt><dd><strong>${value}</strong> ${remark && html`<span class="small">${remark}</span>`}</dd></div>`;
  const unconfirmed =
    usage.unconfirmedCalls > 0
      ? `Unconfirmed spending, with ${count(usage.unconfirmedCalls, "call")} that got no reply,`
      : "GPU time that is not yet confirmed";
  const body = html`<p class="intro">The model calls that this run made${usage.gpuUsd > 0 && ", and its GPU"}. A reply reused from an earlier run costs nothing.</p>
    <dl class="figures">${figure("Spent", dollars(usage.costUsd), `of a ${dollars(maxCostUsd)} cap`)}
    ${figure("Student calls", wholeNumber(usage.studentCalls))}${figure("Reflection calls", wholeNumber(usage.reflectionCalls))}
    ${usage.judgeCalls > 0 && figure("Judge calls", wholeNumber(usage.judgeCalls))}
    ${usage.gpuUsd > 0 && figure("GPU time", dollars(usage.gpuUsd), "of what was spent")}
    ${figure("Tokens in", wholeNumber(usage.inputTokens), `and ${wholeNumber(usage.outputTokens)} out`)}</dl>
    ${usage.unconfirmedUsd > 0 && html`<p class="small">${unconfirmed} may add up to ${dollars(usage.unconfirmedUsd)}.</p>`}`;
  return { id: "cost", title: "What the run cost", short: "Cost", body };
}

export function servingSection(report: Report): Section {
  const { result, serving } = report;
  const { cost, median, p95 } = servingMeasures(report);
  const columns = hasChanged(result) ? 4 : 2;
  const rows = [lengthMeasure(report), cost, median, p95].flatMap((measure) =>
    measure ? [[measure.name, measure.before, measure.after, measure.change].slice(0, columns)] : [],
  );
  const timing = median
    ? "Latency is as the run saw it, under its own load."
    : "They went in batches or were replayed, so latency was not measured. The cost is at the normal price.";
  const intro = serving
    ? `From the student's calls on ${count(result.rows.test, "test row")}. ${timing} ${cost ? "" : "This student has no price per call."}`
    : "Cost and latency were not measured, since no test row was scored.";
  const title = "What it costs to serve";
  const body = html`<p class="intro">${intro}</p>${htmlTable(title, ["Measure", baselineName(result), "Winner", "Change"].slice(0, columns), rows)}`;
  return { id: "serving", title, short: "Serving", body };
}
