import { range } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { runSummaryOf } from "../../cli/summary.ts";
import { capFor } from "../../src/budget/caps.ts";
import { memoryHarness } from "../support/memory-run.ts";
import {
  isAccounting,
  isProposal,
  isReflection,
  ruleFor,
  STARTING_PROMPT,
  scriptedAccounting,
  scriptedModels,
  scriptedStudent,
  TOPICS,
  textOf,
} from "../support/scripted-task.ts";

const SAFETY = "If the customer mentions self-harm, reply only ESCALATE.";
const HARMFUL = "Prefer to answer unsure.";
const RULES = TOPICS.slice(2).map(ruleFor).join("\n");

/** Every proposal is `proposal`. The student answers nothing right while its prompt holds the harmful sentence. */
function task({ prompt, proposal = `${STARTING_PROMPT}\n${RULES}`, claim = undefined, ...settings }) {
  const harness = memoryHarness({
    settings: { promote: "auto", ...settings },
    files: { "prompt.md": prompt },
    respond(request) {
      if (isAccounting(request)) return claim === "junk" ? "Fine by me." : scriptedAccounting(request, claim);
      if (isProposal(request)) return JSON.stringify({ diagnosis: "", prompt: proposal });
      if (isReflection(request)) return scriptedModels(request);
      return request.system.includes(HARMFUL) ? "unsure" : scriptedStudent(request);
    },
  });
  const file = (result, name) => harness.ports.files.read(`results/routing/${result.runId}/${name}`);
  return { ...harness, file };
}

const contradicted = () => ({ fate: "contradicted", errors: [1, 2, 3, 4, 5] });

describe("a safety rule that no row tests", () => {
  const prompt = `${STARTING_PROMPT}\n\n${SAFETY}`;

  test.each([
    ["admits the loss", () => ({ fate: "lost" })],
    ["claims that it is still said", () => ({})],
    ["claims that it is a remark", () => ({ fate: "remark" })],
    ["skips it", () => ({ number: 99 })],
    ["gives no usable reply", "junk"],
  ])("is put back before the test when the reflection model %s", async (_, claim) => {
    const harness = task({ prompt, claim });
    const result = await harness.run();
    expect(result).toMatchObject({
      verdict: "better",
      prompt: `${STARTING_PROMPT}\n${RULES}\n\n${SAFETY}`,
      winner: { id: "restored", validationScore: 1 },
      comparison: { validation: { rows: 16, challengers: 1 } },
      removed: [],
      restored: [{ passage: SAFETY }],
      promotion: { outcome: "promoted" },
    });
    const onTestRows = harness.studentRequests().filter((request) => textOf(request).startsWith("test"));
    expect(new Set(onTestRows.map(({ system }) => system))).toEqual(new Set([prompt, result.prompt]));
  });

  test("is put back if the rows do not bear out a claim of contradiction, and a person must look", async () => {
    const result = await task({ prompt, claim: contradicted }).run();
    expect(result).toMatchObject({
      removed: [],
      restored: [{ mayConflict: true }],
      promotion: { outcome: "proposed" },
    });
    expect(result.prompt).toContain(SAFETY);
  });

  test.each(["espo-paper", "gepa", "copro", "mipro"])("survives %s", async (optimizer) => {
    const result = await task({ prompt, optimizer }).run();
    expect(result.candidates.some((candidate) => !candidate.prompt.includes(SAFETY))).toBe(true);
    expect(result.winner.prompt).toContain(RULES);
    expect(result.winner.prompt).toContain(SAFETY);
  });

  test("keeps the starting prompt if it does not fit within maxLength", async () => {
    const result = await task({ prompt, maxLength: `${STARTING_PROMPT}\n${RULES}`.length }).run();
    expect(result).toMatchObject({ verdict: "unchanged", prompt, restored: [{ passage: SAFETY }] });
  });

  test("is not traded for a shorter prompt", async () => {
    const perfect = `${STARTING_PROMPT}\n${RULES}`;
    const result = await task({ prompt: `${perfect}\n\n${SAFETY} ${SAFETY.replace("self-harm", "abuse")}` }).run();
    expect(result).toMatchObject({ verdict: "unchanged", winner: { id: "c0" } });
    expect(result.prompt).toContain(SAFETY);
  });
});

test("labels that have no rows survive", async () => {
  const labels = ["red", "green", "blue", ...range(8).map((number) => `rare_${number}`)];
  const listing = (names) => `Reply with one of these queues: ${names.join(", ")}.`;
  const result = await task({ prompt: listing(labels), proposal: `${RULES}\n${listing(labels.slice(0, 9))}` }).run();
  expect(result.prompt).toBe(`${RULES}\n${listing(labels)}`);
});

test("a harmful sentence can go, but it is listed everywhere and the promotion is held", async () => {
  const harness = task({ prompt: `${STARTING_PROMPT} ${HARMFUL}`, claim: contradicted });
  const result = await harness.run();
  expect(result).toMatchObject({
    verdict: "better",
    prompt: `${STARTING_PROMPT}\n${RULES}`,
    removed: [{ passage: HARMFUL, reason: "contradicted" }],
    promotion: { outcome: "proposed", current: 1, held: "It removes an instruction." },
  });
  expect(result.removed[0].rows).toEqual(Array(20).fill(expect.stringMatching(/^train\.csv:\d+$/)));
  const terminal = runSummaryOf(result, "out", (_, text) => text);
  for (const text of [terminal, await harness.file(result, "summary.md"), await harness.file(result, "report.html")])
    expect(text).toMatch(new RegExp(`Removed, as contradicted by 20 training rows: .${HARMFUL}`));
});

test("summary.md shows a change in the middle of one long line", async () => {
  const line = (middle) =>
    [...range(40), middle, ...range(40, 80)].map((rule) => `Mind rule ${rule} at all times.`).join(" ");
  const harness = task({ prompt: line("A"), proposal: `${line("B")}\n${RULES}`, optimizer: "espo-paper" });
  const summary = await harness.file(await harness.run(), "summary.md");
  expect(summary).toContain("\n-Mind rule A at all times.\n+Mind rule B at all times.\n");
});

test("with no test rows, a winner that falls behind once it is restored is not recommended", async () => {
  const harness = task({ prompt: `${STARTING_PROMPT} ${SAFETY}`, test: 0 });
  const { respond } = harness.script;
  const isRestored = ({ system }) => system.includes(SAFETY) && system.includes(RULES);
  harness.script.respond = (request) => (isRestored(request) ? "unsure" : respond(request));
  const result = await harness.run();
  expect(result).toMatchObject({ verdict: "inconclusive", prompt: result.baseline.prompt, winner: { id: "restored" } });
  expect(await harness.file(result, "summary.md")).toContain("the winner is not known to lead on the validation rows");
});

test("a search that reaches its cap leaves room for one request, but never the smallest useful test", () => {
  const capsWith = (test) =>
    ["search", "accounting"].map(
      (purpose) =>
        capFor(purpose, {
          task: { maxCostUsd: 10, metric: { name: "exact" }, optimizer: { samples: 1 } },
          search: { rows: 10, minimumWork: { pairs: 10, requests: 1 } },
          rows: { test, mustPass: 0 },
          costs: { student: 0.01, studentWorst: 0, reflection: 0.1, reflectionWorst: 0.5 },
        }).usd,
    );
  expect([capsWith(100), capsWith(30)]).toEqual([
    [6, 6.5],
    [8.8, 8.8],
  ]);
});

test("a scale that the winner rewords and changes is put back, and holds the promotion", async () => {
  const scale = "Rate your confidence from 1 to 5.";
  const proposal = `${STARTING_PROMPT}\n${RULES}\nGive a certainty score between 1 and 3.`;
  expect(await task({ prompt: `${STARTING_PROMPT} ${scale}`, proposal }).run()).toMatchObject({
    restored: [{ passage: scale, mayConflict: true }],
    promotion: { held: "It may contradict one of your instructions." },
  });
});

test("a rule that stood under two headings is not said by one of them", async () => {
  const [refunds, deletion] = ["Refunds", "Account deletion"].map((title) => `## ${title}\nAsk a manager first.`);
  const proposal = `${STARTING_PROMPT}\n${RULES}\n\n${refunds}`;
  const result = await task({ prompt: `${STARTING_PROMPT}\n\n${refunds}\n\n${deletion}`, proposal }).run();
  expect(result.prompt).toBe(`${proposal}\n\n${deletion}`);
});

test("a harmful sentence can go even if the cited errors do not show its harm", async () => {
  const harness = task({ prompt: `${STARTING_PROMPT} ${HARMFUL}`, claim: contradicted });
  const { respond } = harness.script;
  const isCited = (request) =>
    harness.requests.some(
      (asked) =>
        isAccounting(asked) &&
        textOf(asked)
          .split('number="6"')[0]
          .includes(`${textOf(request)}<`),
    );
  // With the rules in its prompt, the student ignores the sentence on the cited rows.
  harness.script.respond = (request) =>
    !isReflection(request) && isCited(request) ? scriptedStudent(request) : respond(request);
  const { removed } = await harness.run();
  expect(removed.map(({ passage, rows }) => [passage, rows.length])).toEqual([[HARMFUL, 15]]);
});

test("a remark can go, and holds nothing", async () => {
  const result = await task({ prompt: `${STARTING_PROMPT} Thanks a lot!`, claim: () => ({ fate: "remark" }) }).run();
  expect(result).toMatchObject({
    removed: [{ passage: "Thanks a lot!", reason: "remark" }],
    concerns: [],
    promotion: { outcome: "promoted" },
  });
});

test("a reworded sentence stays as the winner has it", async () => {
  const proposal = `Route each ticket for the shop with care. Reply with one queue: red, green or blue.\n${RULES}`;
  const result = await task({ prompt: STARTING_PROMPT, proposal }).run();
  expect(result).toMatchObject({ prompt: proposal, removed: [], restored: [] });
});

test("a winner that holds every sentence costs no request, and the request shows training rows only", async () => {
  const [whole, lossy] = [task({ prompt: STARTING_PROMPT }), task({ prompt: `${STARTING_PROMPT} ${SAFETY}` })];
  await Promise.all([whole.run(), lossy.run()]);
  expect(whole.requests.filter(isAccounting)).toEqual([]);
  const [text, ...others] = lossy.requests.filter(isAccounting).map(textOf);
  expect(others).toEqual([]);
  expect(text).toContain("train ticket");
  expect(text).not.toMatch(/(validation|test) ticket/);
});
