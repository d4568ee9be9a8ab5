/** summary.md, for a pull request. It holds no rows, and users' text stands only in code, where Markdown is inert. */
import { sumBy } from "es-toolkit";
import { count, dollars } from "../base/format.ts";
import { hasDemos } from "../demos/text.ts";
import { baselineName, hasChanged, headlineMeasures, stepChanges } from "./measures.ts";
import { lineEdits } from "./prompt-diff.ts";
import { excerpt, type Report } from "./report.ts";
import { lookSentence, promotionParts, verdictSentence } from "./verdict-sentence.ts";
import { visible } from "./visible.ts";

/** GitHub takes 65,536 characters in a comment, and the fence may be as long as a line. */
const MOST = { lines: 80, lineCharacters: 1500, characters: 12_000 };
const CONTEXT_LINES = 2;

/** Longer than any run of backticks in the text, so that the text cannot close it. */
function ticksAround(text: string, fewest: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return "`".repeat(Math.max(fewest, longest + 1));
}

function code(text: string): string {
  const line = visible(text).replace(/\s+/g, " ");
  const pad = line.includes("`") ? " " : "";
  return [ticksAround(line, 1), line, ticksAround(line, 1)].join(pad);
}

function diffLinesOf(before: string, after: string): string[] {
  const [old, now] = [`${visible(before).trimEnd()}\n`, `${visible(after).trimEnd()}\n`];
  const edits = lineEdits(old, now) ?? [
    { value: old, added: false, removed: true },
    { value: now, added: true, removed: false },
  ];
  return edits.flatMap(({ value, added, removed }) => {
    const sign = added ? "+" : removed ? "-" : " ";
    const lines = value
      .slice(0, -1)
      .split("\n")
      .map((line) => sign + excerpt(line, MOST.lineCharacters).text);
    const hidden = lines.length - 2 * CONTEXT_LINES;
    if (sign !== " " || hidden < 2) return lines;
    return lines.toSpliced(CONTEXT_LINES, hidden, `@@ ${count(hidden, "unchanged line")} @@`);
  });
}

/** `share` is this diff's part of the room. */
function diffBlock(before: string, after: string, share = 1): string[] {
  const lines = diffLinesOf(before, after);
  const shown = lines.slice(0, share * MOST.lines);
  while (sumBy(shown, (line) => line.length) > share * MOST.characters) shown.pop();
  const fence = ticksAround(shown.join("\n"), 3);
  const rest = lines.length - shown.length;
  return [
    [`${fence}diff`, ...shown, fence].join("\n"),
    ...(rest > 0 ? [`The diff has ${count(rest, "more line")}. The whole winner is in \`winner.md\`.`] : []),
  ];
}

function diffBlocks({ result }: Report): string[] {
  // A prompt made from one with demos may keep their rows without their tags.
  if ([result.baseline, result.winner].some(({ prompt }) => hasDemos(prompt)))
    return ["The diff is left out, because the prompts may hold training rows. The winner is in `winner.md`."];
  const steps = stepChanges(result);
  if (!steps) return diffBlock(result.baseline.prompt, result.winner.prompt);
  const share = 1 / steps.filter(({ before, after }) => before !== after).length;
  return steps.flatMap(({ name, before, after }) =>
    before === after
      ? [`Step ${code(name)} is unchanged.`]
      : [`Step ${code(name)}:`, ...diffBlock(before, after, share)],
  );
}

/** A pattern's own words may quote a row, so only its step and size are given. */
function faultSentence({ result }: Report): string | undefined {
  const blamed = (result.steps ?? []).flatMap(({ name }) => {
    const own = result.diagnosis.patterns.filter(({ step }) => step === name);
    const errors = sumBy(own, ({ rows }) => rows.length);
    return own.length > 0 ? [`${code(name)} (${count(errors, "error")} in ${count(own.length, "pattern")})`] : [];
  });
  return blamed.length > 0 ? `Steps at fault on the training rows: ${blamed.join(", ")}.` : undefined;
}

function table(report: Report): string {
  const columns = hasChanged(report.result) ? 4 : 2;
  return [
    ["", baselineName(report.result), "Winner", "Change"],
    [":--", "--:", "--:", "--:"],
    ...headlineMeasures(report).map(({ name, before, after, change }) => [name, before, after, change]),
  ]
    .map((cells) => `| ${cells.slice(0, columns).join(" | ")} |`)
    .join("\n");
}

function facts(report: Report): string {
  const { comparison, mustPass, status } = report.result;
  const { words, command } = promotionParts(report.result, report.cliFlags);
  const failed = mustPass.failed.length;
  return [
    comparison &&
      `The winner scores higher on ${count(report.fixed.total, "test row")} and lower on ${report.broken.total}.`,
    lookSentence(report.result),
    faultSentence(report),
    failed > 0 && `**The winner fails ${failed} of ${count(mustPass.rows, "mustPass row")}.**`,
    failed === 0 && mustPass.rows > 0 && `The winner passes every mustPass row (${mustPass.rows}).`,
    status === "budget_exhausted" && "The run reached its cap, and did less than it was asked.",
    command ? `${words} ${code(command)}` : words,
  ]
    .flatMap((fact) => (fact ? [`- ${fact}`] : []))
    .join("\n");
}

export function summaryMarkdown(report: Report): string {
  const { result } = report;
  const blocks = [
    `## espo on ${code(result.name)}: ${result.verdict}`,
    verdictSentence(result),
    table(report),
    facts(report),
    ...(hasChanged(result) ? diffBlocks(report) : []),
    `Run ${code(result.runId)}, with the student ${code(result.student)}, cost ${dollars(result.usage.costUsd)}. The rows and the other candidates are in \`report.html\`.`,
  ];
  return `${blocks.join("\n\n")}\n`;
}
