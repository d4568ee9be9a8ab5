import { count, percent, points } from "../../src/base/format.ts";
import { connectModels } from "../../src/models/connect.ts";
import { preciseDollars } from "../../src/report/measures.ts";
import { EXIT } from "../environment.ts";
import { type EvaluatedPrompt, type Evaluation, type EvaluationOptions, evaluateTask } from "../eval/evaluation.ts";
import { interruptSignal } from "../interrupt.ts";
import { showProgress } from "../progress.ts";
import { describeUnanswered, describeUsage } from "../summary.ts";
import { indented, oneLine, printJson, type Style, styleFor, terminalTable } from "../terminal.ts";

interface EvalFlags extends Pick<EvaluationOptions, "baseline" | "split" | "failUnder" | "failIfWorse" | "tolerance"> {
  prompt?: string[];
  student?: string[];
  maxCost?: number;
  json?: boolean;
}

function cellsOf({
  label,
  score,
  comparison,
  isReference,
  length,
  usdPerThousandCalls,
  medianLatencyMs,
}: EvaluatedPrompt): string[] {
  const gain = comparison && `${points(comparison.gain)} (${comparison.interval.map(points).join(" to ")})`;
  const verdict = comparison?.verdict ?? (isReference ? "reference" : "-");
  return [
    oneLine(label),
    verdict,
    percent(score),
    gain ?? "-",
    String(length),
    preciseDollars(usdPerThousandCalls),
    `${(medianLatencyMs / 1000).toFixed(1)} s`,
  ];
}

function describe(
  { name, split, rows, mustPassRows, results, failures, usage, startedAt, notes }: Evaluation,
  style: Style,
): string {
  const header = ["", "verdict", "score", "gain (95% interval)", "characters", "1,000 calls", "latency"];
  const unansweredLines = results.flatMap((result) =>
    describeUnanswered(result) ? `Scored 0 for ${result.label}: ${describeUnanswered(result)}.` : [],
  );
  const mustPass = mustPassRows > 0 ? `, and ${count(mustPassRows, "mustPass row")}` : "";
  return [
    "",
    style("bold", `${name} on ${count(rows, split === "all" ? "row" : `${split} row`)}${mustPass}`),
    ...indented(terminalTable([header, ...results.map(cellsOf)], 2)),
    "",
    ...indented(
      [
        ...unansweredLines,
        ...notes,
        `Cost: ${describeUsage(usage)}, from ${startedAt.slice(0, 16).replace("T", " ")} UTC.`,
      ].map(oneLine),
    ),
    ...failures.map((failure) => `${style("red", "Failed:")} ${oneLine(failure)}`),
    "",
  ].join("\n");
}

export async function evalCommand(
  path: string,
  { prompt, student, maxCost, json, ...otherFlags }: EvalFlags,
): Promise<number> {
  const progress = showProgress(process.stderr);
  const laptop = {
    models: connectModels({ env: process.env }),
    signal: interruptSignal(),
    onProgress: progress.report,
  };
  const options = { ...otherFlags, prompts: prompt, students: student, maxCostUsd: maxCost };
  const evaluation = await evaluateTask(path, options, laptop).finally(progress.close);
  if (json) printJson(evaluation);
  else process.stdout.write(describe(evaluation, styleFor(process.stdout)));
  return evaluation.passed ? EXIT.finished : EXIT.gateFailed;
}
