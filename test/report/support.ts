import { readFileSync } from "node:fs";
import { join } from "node:path";
import { openRun } from "../../src/lifecycle/open-run.ts";
import type { Report } from "../../src/report/report.ts";
import { readReport } from "../../src/report/report-data.ts";
import { readResult } from "../../src/results/result-file.ts";
import { runState } from "../../src/states/index.ts";
import { laptopHarness } from "../support/laptop-run.ts";
import { isDiagnosis, isProposal, isShortening, scriptedModels, taskFiles } from "../support/scripted-task.ts";

export const HOSTILE = "</script><img src=x onerror=alert(1)>";

export const outputPath = (harness, result, file) => join(harness.home, "results", result.name, result.runId, file);

export const sectionIdsOf = (page) => [...page.matchAll(/<section id="([\w-]+)"/g)].map((match) => match[1]);

/** Runs a harness's task, and reads what it wrote. `report` is the page's data, and `words` is its text without tags. */
export async function reportOf(harness) {
  let report: Report;
  // The stores close when the run ends, so read the data straight after the last handler.
  async function invokeState(event, ports) {
    const output = await runState(event, ports);
    if (event.handler === "Finish") {
      const run = await openRun(event.state, ports);
      report = await readReport(run, await readResult(ports.files, { name: run.task.name, runId: run.ref.runId }));
    }
    return output;
  }
  const result = await harness.run({ invokeState });
  const read = (file) => readFileSync(outputPath(harness, result, file), "utf8");
  const page = read("report.html");
  const words = page.replace(/<style>.*<\/style>|<[^>]*>/gs, " ").replace(/\s+/g, " ");
  return { result, report, page, words, summary: read("summary.md") };
}

/** A run with markup, a long word, Arabic and Japanese in its rows, prompts, replies and diagnosis. */
export function hostileHarness() {
  const extra = `${HOSTILE} ${"w".repeat(300)} أين طلبي؟ 注文はどこですか \u202e`;
  const settings = {
    optimizer: { strategies: ["diagnostic-revision", "consolidation"], rounds: 0 },
    mustPass: "must.csv",
  };
  const plain = taskFiles(settings);
  const files = {
    "prompt.md": `${extra} ${plain["prompt.md"]}`,
    "must.csv": `text,answer\nurgent ${HOSTILE} about hats,red\n`,
    ...Object.fromEntries(["train.csv", "test.csv"].map((file) => [file, plain[file].replaceAll("ticket", extra)])),
  };
  const respond = (request) => {
    const reply = scriptedModels(request);
    if (isDiagnosis(request)) {
      const patterns = JSON.parse(reply).patterns.map((one) => ({ ...one, name: extra, rootCause: extra }));
      return JSON.stringify({ patterns, suspectLabels: [{ error: 1, why: extra }] });
    }
    if (isProposal(request)) return isShortening(request) ? JSON.stringify({ prompt: `{{x}} ${HOSTILE}` }) : reply;
    return reply === "unsure" ? extra : reply;
  };
  return laptopHarness({ settings, files, respond });
}
