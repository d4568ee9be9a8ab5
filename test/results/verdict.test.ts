import { describe, expect, test } from "vitest";
import { runSummaryOf } from "../../cli/summary.ts";
import { noticeText } from "../../src/aws/notice.ts";
import { DAY_MS } from "../../src/base/time.ts";
import { lookSentence, verdictSentence } from "../../src/report/verdict-sentence.ts";
import { runState } from "../../src/states/index.ts";
import { resultsPath } from "../../src/store/keys.ts";
import { promoteVersion, readHistory } from "../../src/versions/user-actions.ts";
import { memoryHarness } from "../support/memory-run.ts";
import {
  isProposal,
  ruleFor,
  STARTING_PROMPT,
  scriptedModels,
  TOPICS,
  ticketsCsv,
  writeFiles,
} from "../support/scripted-task.ts";

/** Fixes three rows in eight. */
const WINNER = [STARTING_PROMPT, ...TOPICS.slice(2, 5).map(ruleFor)].join("\n");
const proposing = (prompt) => (request) => (isProposal(request) ? JSON.stringify({ prompt }) : scriptedModels(request));

/** A search with one proposal. `run` can record it as a challenger, as a search that is blind to validation does. */
function harness(settings = {}) {
  const task = memoryHarness({
    settings: { train: 8, validation: 16, test: 8, optimizer: "espo-paper", promote: "auto", ...settings },
    respond: proposing(WINNER),
  });
  const { records, files } = task.ports;
  return {
    ...task,
    run({ seed = 0, challengers = ["c1"], invokeState = runState } = {}) {
      const put = (key, value, options) =>
        records.put(key, key.sort === "selection" && challengers ? { ...value, challengers } : value, options);
      return task.run({ overrides: { seed }, invokeState, ports: { records: { ...records, put } } });
    },
    read: ({ name, runId }, file) => files.read(resultsPath(name, runId) + file),
  };
}

const terminalText = (result) => runSummaryOf(result, "folder", (_style, text) => text);

describe("the validation rows", () => {
  test("prove a winner that the test rows alone cannot, and every output explains the interval", async () => {
    const task = harness();
    const result = await task.run();
    expect(result).toMatchObject({ verdict: "better", prompt: WINNER, promotion: { outcome: "promoted" } });
    expect(result.comparison).toMatchObject({
      rows: 8,
      gain: 0.375,
      pBetter: expect.closeTo(1 / 8),
      pCombined: expect.closeTo(1 / 512 / (2 / 3 + 1 / 64 / 3), 9),
      validation: { rows: 16, gain: 0.375, challengers: 1, runsWithoutLook: 0 },
    });
    for (const text of [
      terminalText(result),
      await task.read(result, "summary.md"),
      await task.read(result, "report.html"),
    ]) {
      expect(text).toContain("Its gain on 16 validation rows is +37.5 points.");
      expect(text).toContain("The interval includes zero because it is for the test rows alone.");
    }
  });

  const TEST_ROWS_ALONE = { verdict: "inconclusive", comparison: { validation: null, pCombined: null } };

  test.each([[null], [["c0"]]])("do not count when the challengers are %j", async (challengers) => {
    expect(await harness().run({ challengers })).toMatchObject(TEST_ROWS_ALONE);
  });

  test("do not count when the baseline is not the starting prompt", async () => {
    const task = harness();
    await task.run({ challengers: null });
    writeFiles(task.folder, { "prompt.md": STARTING_PROMPT.replace(". ", ".\n") });
    expect(await task.run()).toMatchObject({ ...TEST_ROWS_ALONE, baseline: { id: "current" }, winner: { id: "c1" } });
  });

  test.each(["c0", "c1"])("do not count when %s lacks a score on one", async (id) => {
    async function invokeState(event, ports) {
      if (event.evaluation === "mustPass") {
        const partition = `run#${event.state.runId}`;
        for (const { sort } of await ports.records.query(partition, `scores#validation#${id}#0#`))
          await ports.records.delete({ partition, sort });
      }
      return runState(event, ports);
    }
    expect(await harness().run({ invokeState })).toMatchObject(TEST_ROWS_ALONE);
  });

  test("do not count when the starting prompt's replies are a day older than the winner's", async () => {
    const task = harness();
    await task.run({ challengers: null });
    task.clock.now += 2 * DAY_MS;
    task.script.respond = proposing(`${WINNER}\nBe quick.`);
    expect(await task.run({ seed: 1 })).toMatchObject({
      ...TEST_ROWS_ALONE,
      winner: { prompt: `${WINNER}\nBe quick.` },
    });
  });
});

describe("looks", () => {
  test("a comparison is new when its validation evidence is, and otherwise keeps its look", async () => {
    const task = harness({ promote: "manual", reuseRepliesDays: 0 });
    const lookOf = async (options) => (await task.run(options)).comparison.look;
    expect([await lookOf({ challengers: null }), await lookOf({ seed: 1 }), await lookOf({ seed: 2 })]).toEqual([
      1, 2, 2,
    ]);

    task.script.respond = (request) =>
      request.messages.at(-1).content.startsWith("validation ticket 0 ") ? "unsure" : proposing(WINNER)(request);
    expect(await lookOf({ seed: 3 })).toBe(3);
    writeFiles(task.folder, { "validation.csv": ticketsCsv("validation", 16, 16) });
    expect([await lookOf({ seed: 4 }), await lookOf({ seed: 5, challengers: null })]).toEqual([4, 1]);
  });

  test("a run whose challengers lost uses no look, but the next verdict allows for it", async () => {
    const task = harness();
    task.script.respond = proposing(`${STARTING_PROMPT} Be quick.`);
    expect((await task.run()).verdict).toBe("unchanged");
    task.script.respond = proposing(WINNER);
    const result = await task.run({ seed: 1 });
    expect(result.comparison).toMatchObject({
      look: 1,
      alpha: 0.025,
      validation: { runsWithoutLook: 1 },
      pCombined: expect.closeTo(3 / 512 / (2 / 3 + 1 / 64), 9),
    });
    expect(lookSentence(result)).toContain("allowing for 1 earlier run that tested no winner");
  });
});

describe("an inconclusive winner", () => {
  test("that is ahead is called so, and is a version that only a person promotes", async () => {
    const task = harness();
    const result = await task.run({ challengers: null });
    expect(result).toMatchObject({
      verdict: "inconclusive",
      prompt: STARTING_PROMPT,
      promotion: { outcome: "proposed", version: 2, current: 1, held: expect.stringContaining('only "better"') },
    });
    for (const text of [
      terminalText(result),
      await task.read(result, "summary.md"),
      await task.read(result, "report.html"),
    ]) {
      expect(text).toContain("The winner is ahead, but unproven");
      expect(text).toContain("espo prompt promote routing 2");
    }
    const notice = { ...result, kind: "run", costUsd: 0, promotion: { ...result.promotion, command: "promote" } };
    expect(noticeText(notice)).toContain("Verdict: inconclusive. The winner is ahead, but unproven.");

    const next = await task.run({ seed: 1, challengers: null });
    expect(next).toMatchObject({ baseline: { id: "c0", prompt: STARTING_PROMPT }, promotion: { version: 2 } });
    expect((await readHistory(task.ports.records, "routing")).versions[1].scores[0].verdict).toBe("inconclusive");
    expect(await promoteVersion(task.ports, "routing", 2, { at: "2027-01-01T00:00:00Z" })).toEqual({ from: 1, to: 2 });
  });

  test("that is level on the test rows is no version, however far it led on validation", async () => {
    const result = await harness({ test: 2, validation: 40 }).run();
    expect(result).toMatchObject({ verdict: "inconclusive", promotion: { outcome: "none", version: null } });
    expect(verdictSentence(result)).toContain("Keep the starting prompt.");
  });

  test("that the test rows alone would pass is told why it does not", () => {
    const validation = { rows: 50, gain: 0.02, challengers: 3, runsWithoutLook: 0 };
    const figures = { gain: 0.075, interval: [0.004, 0.14], pBetter: 0.016, pCombined: 0.047, alpha: 0.025, look: 1 };
    expect(lookSentence({ verdict: "inconclusive", comparison: { ...figures, validation } })).toBe(
      "The interval leaves out zero, but it is for the test rows alone. The verdict counts the validation and test rows " +
        'together, allowing for the choice among 3 challengers: p is 0.047, and "better" needs at most 0.025. The test ' +
        "rows alone give 0.016, but picking the easier of two tests would let luck pass too often.",
    );
  });
});
