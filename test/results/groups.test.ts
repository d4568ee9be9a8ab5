import { range } from "es-toolkit";
import { expect, test, vi } from "vitest";
import { checkCommand } from "../../cli/commands/check.ts";
import { rememberSeenRows } from "../../src/lifecycle/seen-rows.ts";
import { verdictSentence } from "../../src/report/verdict-sentence.ts";
import { peekLook } from "../../src/scoring/test-uses.ts";
import { smallestDetectableGain } from "../../src/statistics/paired-test.ts";
import { taskKey } from "../../src/store/keys.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { captured } from "../cli/commands/output.ts";
import { memoryHarness } from "../support/memory-run.ts";
import { memoryStores } from "../support/memory-stores.ts";
import { QUEUE_OF, quotedCsv, repeatedTickets, THINGS, thingIn } from "../support/repeated-tickets.ts";
import {
  isDiagnosis,
  isProposal,
  ruleFor,
  STARTING_PROMPT,
  scratchFolder,
  scriptedDiagnosis,
  scriptedModels,
  TOPICS,
  textOf,
} from "../support/scripted-task.ts";

const rule = (thing) => `Send a ${thing} to ${QUEUE_OF[thing]}.`;

/** The student knows 22 of the 40 tickets. Reflection memorizes every ticket in `taught`, and learns nothing else. */
const memorizing = (taught) => (request) => {
  if (isDiagnosis(request)) return scriptedDiagnosis(request);
  if (isProposal(request))
    return JSON.stringify({
      diagnosis: "Rules are missing.",
      prompt: [STARTING_PROMPT, ...taught(request).map(rule)].join("\n"),
    });
  const thing = thingIn(textOf(request));
  return THINGS.indexOf(thing) % 20 < 11 || request.system.includes(rule(thing)) ? QUEUE_OF[thing] : "unsure";
};
const shown = (request) => THINGS.filter((thing) => textOf(request).includes(` ${thing} `));

const harness = (settings, files, taught = shown) =>
  memoryHarness({
    settings: { promote: "auto", optimizer: { rounds: 0 }, ...settings },
    files: Object.fromEntries(Object.entries(files).map(([name, rows]) => [name, quotedCsv(rows)])),
    respond: memorizing(taught),
  });

test("a prompt that memorizes repeated tickets gains nothing on the test rows, and is not promoted", async () => {
  const result = await harness({ data: "rows.csv" }, { "rows.csv": repeatedTickets() }).run();
  expect(result.winner.prompt).toContain("Send a ");
  expect(result).toMatchObject({ verdict: "inconclusive", prompt: STARTING_PROMPT, promotion: { outcome: "none" } });
  expect(result.comparison).toMatchObject({ gain: 0, groups: result.rows.test / 10 });
  expect(verdictSentence(result)).toContain(`on ${result.rows.test} test rows in ${result.rows.test / 10} groups (`);
});

test("a prompt that helps on new tickets is still promoted", async () => {
  const result = await harness({ data: "rows.csv" }, { "rows.csv": repeatedTickets(range(4)) }, () => THINGS).run();
  expect(result).toMatchObject({ verdict: "better", promotion: { outcome: "promoted" } });
});

test("if the user's test rows all repeat training rows, the starting prompt stays", async () => {
  const [train, validation, test] = [[0, 1], [2], [3, 4]].map((copies) => repeatedTickets(copies));
  const result = await harness({}, { "train.csv": train, "validation.csv": validation, "test.csv": test }).run();
  expect(result.winner.validationScore).toBeGreaterThan(result.baseline.validationScore);
  expect(result).toMatchObject({ verdict: "inconclusive", prompt: STARTING_PROMPT, promotion: { outcome: "none" } });
  expect(verdictSentence(result)).toMatch(/^Every test row is a copy/);
});

test("the user's validation rows that repeat training rows are no evidence", async () => {
  const all = repeatedTickets(range(2));
  const files = { "train.csv": all.slice(0, 30), "validation.csv": all.slice(40, 73), "test.csv": all.slice(33, 40) };
  const result = await harness({}, files, () => THINGS.slice(0, 34)).run();
  expect(result.verdict).toBe("inconclusive");
  expect(result.comparison).toMatchObject({ fixed: 1, validation: { rows: 3 } });
});

test("a winner that is behind gets no advice to gather rows", async () => {
  const winner = [STARTING_PROMPT, ...TOPICS.slice(2, 5).map(ruleFor)].join("\n");
  const respond = (request) => {
    if (isProposal(request)) return JSON.stringify({ prompt: winner });
    if (!textOf(request).startsWith("test ticket")) return scriptedModels(request);
    const fails = request.system === winner && textOf(request).includes("apples");
    return fails ? "unsure" : scriptedModels({ ...request, system: STARTING_PROMPT });
  };
  const result = await memoryHarness({ settings: { train: 8, test: 16, optimizer: "espo-paper" }, respond }).run();
  expect(result).toMatchObject({ verdict: "inconclusive", comparison: { gain: -1 / 8, rowsToSettle: null } });
  // Results that were stored earlier hold an estimate.
  const stored = { ...result, comparison: { ...result.comparison, rowsToSettle: 230 } };
  for (const shownResult of [result, stored])
    expect(verdictSentence(shownResult)).toMatch(/Keep the starting prompt\.$/);
});

test("espo check estimates the power from the groups", async () => {
  vi.stubEnv("ESPO_HOME", scratchFolder());
  const { folder } = harness({ data: "rows.csv" }, { "rows.csv": repeatedTickets() });
  const report = JSON.parse((await captured(() => checkCommand(folder, { json: true }))).stdout);
  vi.unstubAllEnvs();
  expect(report.testGroups).toBe(report.rows.test / 10);
  expect(report.smallestDetectableGain).toBe(smallestDetectableGain(report.testGroups));
});

test("if earlier runs have seen every test row, the starting prompt stays", async () => {
  const task = harness({ data: "rows.csv" }, { "rows.csv": repeatedTickets([0]) });
  const { rows } = await loadTask(task.folder);
  await rememberSeenRows(task.ports.records, "routing", { train: rows.test, validation: [], test: [] });
  expect(await task.run()).toMatchObject({ verdict: "inconclusive", rows: { test: 0 }, prompt: STARTING_PROMPT });
});

test("more rows in the same groups do not restart the count of looks", async () => {
  const { records } = memoryStores();
  await records.put(taskKey("routing", "looks"), { testRows: 40, comparisons: ["a", "b"] });
  const lookWith = (groups) =>
    peekLook(
      records,
      "routing",
      range(80).map((row) => ({ group: `${row % groups}` })),
    );
  expect([await lookWith(40), await lookWith(80)]).toEqual([3, 1]);
});
