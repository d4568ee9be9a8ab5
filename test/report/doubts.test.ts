import { expect, test } from "vitest";
import { memoryHarness } from "../support/memory-run.ts";
import { isDiagnosis, isReflection, scriptedModels, taskFiles, textOf } from "../support/scripted-task.ts";
import { sectionIdsOf } from "./support.ts";

const SMALL = { train: 8, validation: 8, test: 8, optimizer: { strategies: 1, rounds: 0 } };
const JUDGE = { name: "judge", rubric: "Be polite and right.", scale: "pass-fail" };
const DOUBTS_SECTION = "doubts";

/** The judge fails every reply. The student is always right about apples and boats. */
async function judgedRun({ metric, files = {}, suspectLabels = [] }) {
  const respond = (request) => {
    if (request.schema?.properties.reason) return JSON.stringify({ reason: "Too curt.", grade: "fail" });
    const reply = scriptedModels(request);
    return isDiagnosis(request) ? JSON.stringify({ ...JSON.parse(reply), suspectLabels }) : reply;
  };
  const harness = memoryHarness({ settings: { ...SMALL, metric }, files, respond });
  const result = await harness.run();
  expect(result.error).toBeUndefined();
  return { result, page: await harness.ports.files.read(`results/routing/${result.runId}/report.html`) };
}

test.each([[JUDGE], [[{ name: "exact" }, JUDGE]]])(
  "a label that the prompts agree with is not doubted, even when the judge fails their replies",
  async (metric) => {
    const { result, page } = await judgedRun({ metric });
    expect(result.candidates.length).toBeGreaterThanOrEqual(3);
    expect(sectionIdsOf(page)).not.toContain(DOUBTS_SECTION);
  },
);

test("a row with no label is never doubted", async () => {
  const labelled = Object.entries(taskFiles(SMALL)).filter(([name]) => name.endsWith(".csv"));
  const files = Object.fromEntries(labelled.map(([name, text]) => [name, text.replace(/,.*/g, "")]));
  const { result, page } = await judgedRun({ metric: JUDGE, files, suspectLabels: [{ error: 1, why: "Odd." }] });
  expect(result.diagnosis.suspectLabels).toEqual([]);
  expect(result.notes).toEqual([]);
  expect(sectionIdsOf(page)).not.toContain(DOUBTS_SECTION);
});

test.each([
  ["a list of accepted answers", "exact", (label) => `['${label}']`, (label) => label],
  ["JSON", "json", (label) => `{""queue"": ""${label}""}`, (label) => `{"queue":"${label}"}`],
])("a label written as %s is doubted when every prompt contradicts it", async (_name, metric, cell, reply) => {
  const labelled = Object.entries(taskFiles(SMALL)).filter(([name]) => name.endsWith(".csv"));
  const rewritten = (text) => text.replace(/,(red|green|blue)$/gm, (_, label) => `,"${cell(label)}"`);
  const files = Object.fromEntries(labelled.map(([name, text]) => [name, rewritten(text)]));
  const respond = (request) => (isReflection(request) ? scriptedModels(request) : reply("red"));
  const harness = memoryHarness({ settings: { ...SMALL, metric }, files, respond });
  const { runId } = await harness.run();
  const page = await harness.ports.files.read(`results/routing/${runId}/report.html`);
  expect(sectionIdsOf(page)).toContain(DOUBTS_SECTION);
  expect(page).toMatch(/\b(\d+) of \1 prompts answered/);
});

test("with free-text answers, a fallback answer given on many rows casts no doubt, but an answer specific to one row does", async () => {
  const labelled = Object.entries(taskFiles(SMALL)).filter(([name]) => name.endsWith(".csv"));
  const distinct = (text) => text.replace(/^((\w+) ticket (\d+).*),.*/gm, "$1,$2-$3");
  const files = Object.fromEntries(labelled.map(([name, text]) => [name, distinct(text)]));
  const student = (request) => (textOf(request).startsWith("validation ticket 2 ") ? "Paris" : "I don't know");
  const respond = (request) => (isReflection(request) ? scriptedModels(request) : student(request));
  const harness = memoryHarness({ settings: SMALL, files, respond });
  const { runId } = await harness.run();
  const page = await harness.ports.files.read(`results/routing/${runId}/report.html`);
  expect(page.match(/prompts answered [^<]*/g)).toEqual(["prompts answered &quot;Paris&quot;."]);
});

test("the page says how many of the errors the diagnosis read", async () => {
  const harness = memoryHarness({ settings: { ...SMALL, optimizer: { ...SMALL.optimizer, errors: 4 } } });
  const { runId } = await harness.run();
  expect(await harness.ports.files.read(`results/routing/${runId}/report.html`)).toContain(
    "made 6 errors on 8 training rows. The reflection model sorted 4 of them by cause.",
  );
});

test("a run that changes nothing still counts the replies that were cut off", async () => {
  const student = (request) => (textOf(request).startsWith("test ticket 2 ") ? "<think>" : "red");
  const respond = (request) => {
    if (!isReflection(request)) return student(request);
    return isDiagnosis(request) ? scriptedModels(request) : '{"prompt":""}';
  };
  const harness = memoryHarness({ settings: SMALL, respond });
  const { runId, verdict } = await harness.run();
  expect(verdict).toBe("unchanged");
  expect(await harness.ports.files.read(`results/routing/${runId}/report.html`)).toContain("1 reply cut off");
});
