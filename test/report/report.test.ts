import { sumBy } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { hashOf } from "../../src/base/hash.ts";
import { laptopHarness } from "../support/laptop-run.ts";
import {
  currentPromptIn,
  isProposal,
  isReflection,
  queueOf,
  ruleFor,
  STARTING_PROMPT,
  scriptedModels,
  scriptedStudent,
  TOPICS,
  textOf,
  ticketsCsv,
  writeFiles,
} from "../support/scripted-task.ts";
import { HOSTILE, hostileHarness, reportOf, sectionIdsOf } from "./support.ts";

// Some tests expect these words to be absent. Others expect them to be present, so that a rewording fails a test.
const NOT_MEASURED = "not measured";
const WINNER = "Winner";
const FIXED = "Fixed";
const BROKEN = "Broken";

const optimizer = { strategies: 2, rounds: 0 };
const harnessWith = ({ respond = scriptedModels, files = {}, ...settings } = {}) =>
  laptopHarness({ settings: { optimizer, ...settings }, files, respond });
/** Whether the request scores the winner on a training row, to see whether it fixed the error. */
const isRecheck = (request) =>
  !isReflection(request) && textOf(request).startsWith("train") && request.system !== STARTING_PROMPT;
const topicIn = (request) => / about (\w+)/.exec(textOf(request))[1];

/** Each round adds one rule, so the paper's search ends with a winner that it never scored on the training rows. */
const LATE_WINNER = {
  optimizer: "espo-paper",
  respond(request) {
    if (!isProposal(request)) return scriptedModels(request);
    const [current, rules] = [currentPromptIn(request), TOPICS.slice(2).map(ruleFor)];
    const prompt = [current, rules.find((rule) => !current.includes(rule)), hashOf(textOf(request)).slice(0, 4)];
    return JSON.stringify({ prompt: prompt.join("\n") });
  },
};
const afterTheTest = ({ server: { requests } }) =>
  requests.slice(requests.findLastIndex((request) => textOf(request).startsWith("test")) + 1);

describe("what the winner fixed", () => {
  test("costs no call when the search has scored the winner on every training row", async () => {
    const harness = await harnessWith({ optimizer: { ...optimizer, racing: false } });
    const { report } = await reportOf(harness);
    expect(afterTheTest(harness)).toEqual([]);
    expect(sumBy(report.patterns, ({ measured }) => measured)).toBe(18);
  });

  test("is measured on the diagnosed rows alone, once each, after the test", async () => {
    const harness = await harnessWith(LATE_WINNER);
    const { result, report, words } = await reportOf(harness);
    const rechecks = harness.server.requests.filter(
      (request) => isRecheck(request) && request.system === result.winner.prompt,
    );
    expect(rechecks).toHaveLength(18);
    expect(afterTheTest(harness)).toEqual(rechecks);

    const total = (field) => sumBy(report.patterns, (pattern) => pattern[field]);
    expect([total("fixed"), total("measured")]).toEqual([
      rechecks.filter((request) => scriptedStudent(request) !== "unsure").length,
      18,
    ]);
    for (const { fixed, measured } of report.patterns) expect(words).toContain(` ${fixed} of ${measured} fixed`);
  });

  test("is not measured once the cap is reached, and the run is still complete", async () => {
    const whole = await (await harnessWith(LATE_WINNER)).run();
    const maxCalls = whole.usage.studentCalls + whole.usage.reflectionCalls - 17;
    const harness = await harnessWith({ ...LATE_WINNER, maxCalls });
    const { result, words } = await reportOf(harness);
    expect(result).toMatchObject({ status: "completed", verdict: whole.verdict, comparison: whole.comparison });
    expect(harness.server.requests).toHaveLength(maxCalls);
    expect(words).toContain(` of 1 fixed 5 ${NOT_MEASURED}`);
    expect(words.match(new RegExp(`${FIXED}: ${NOT_MEASURED}`, "g"))).toHaveLength(2);
  });

  test("counts a row as not fixed when it is too long for the context with the winner, and keeps the verdict", async () => {
    const tooLong = {
      status: 400,
      body: {
        type: "error",
        error: { type: "invalid_request_error", message: "prompt is too long: 9 tokens > 8 maximum" },
      },
    };
    const { result, report, words } = await reportOf(
      await harnessWith({ respond: (request) => (isRecheck(request) ? tooLong : scriptedModels(request)) }),
    );
    expect(result).toMatchObject({ status: "completed", verdict: "better" });
    expect(words).toMatch(/\b0 of \d+ fixed/i);
    expect(report.patterns).toMatchObject(new Array(3).fill({ rows: { total: 6 }, measured: 6, fixed: 0 }));
    expect(words).not.toContain(NOT_MEASURED);
  });
});

describe("the report", () => {
  test("keeps its sections in order and escapes every text, and the summary holds no row", async () => {
    const { page, summary } = await reportOf(await hostileHarness());
    expect(sectionIdsOf(page).join(" ")).toBe(
      "prompt patterns test-rows breakdown candidates refused doubts cost serving notes",
    );
    expect(page).not.toMatch(/<img|<\/script|\u202e/);
    expect(page).toContain("&lt;/script&gt;&lt;img src=x");
    expect(summary).not.toMatch(/ about \w+s\b|\.csv/);
    expect(summary.replace(/^```diff$.*^```$/ms, "")).not.toContain(HOSTILE);
    expect(summary).toContain("**The winner fails 1 of 1 mustPass row.**");
  });

  test("gives the serving cost that the server billed", async () => {
    const harness = await harnessWith({
      student: { model: "anthropic/claude-haiku-5-5", price: { input: 2, output: 10 } },
    });
    harness.script.respond = (request) => {
      const tokens = { input: request.system === STARTING_PROMPT ? 1000 : 500, output: 10 };
      return isReflection(request) ? scriptedModels(request) : { text: scriptedStudent(request), tokens };
    };
    expect((await reportOf(harness)).summary).toContain("| Cost per 1,000 calls | $2.10 | $1.10 | -48% |");
  });

  test("doubts a label that every prompt contradicts, but not rows where they all give a fallback answer", async () => {
    const files = { "validation.csv": `${ticketsCsv("validation", 16)}an odd one about apples,blue\n` };
    const { words } = await reportOf(await harnessWith({ files }));
    expect(words).toMatch(
      /validation\.csv:18 an odd one about apples Labelled blue In doubt because (\d+) of \1 prompts answered &quot;red&quot;/,
    );
    expect(words.match(/In doubt because/g)).toHaveLength(1);
  });

  test("shortens long lists and long rows, and says what it left out", async () => {
    const files = { "test.csv": ticketsCsv("test", 120).replaceAll("ticket", "word ".repeat(1000)) };
    const { result, words, page } = await reportOf(await harnessWith({ files }));
    expect(words).toContain(`Showing 25 of ${result.comparison.fixed} rows.`);
    expect(words).toMatch(/4,1\d\d characters left out/);
    expect(page.length).toBeLessThan(100_000);
  });

  const proposesNothing = (request) => (isProposal(request) ? '{"prompt":" "}' : scriptedModels(request));
  const perfect = (request) => (isReflection(request) ? scriptedModels(request) : queueOf(topicIn(request)));
  const failsTheTest = (request) =>
    !isReflection(request) && textOf(request).startsWith("test") && request.system !== STARTING_PROMPT
      ? ""
      : scriptedModels(request);

  test.each([
    [
      "untested",
      { test: 0 },
      "prompt patterns candidates cost serving",
      ["no test rows to confirm it", "Cost and latency were not measured"],
      [],
    ],
    [
      "unchanged",
      { respond: proposesNothing },
      "prompt patterns breakdown candidates refused cost serving notes",
      ["The prompt to keep", "was the only candidate", "The prompt was empty."],
      [WINNER, FIXED],
    ],
    [
      "inconclusive",
      { respond: perfect },
      "prompt patterns test-rows breakdown candidates cost serving notes",
      ["nothing to diagnose", "prompt.md still holds the starting prompt"],
      [BROKEN],
    ],
    [
      "worse",
      { respond: failsTheTest },
      "prompt patterns test-rows breakdown candidates cost serving",
      [`${BROKEN} 10`, "Empty reply", "40 replies with no answer"],
      [`${FIXED} 0`],
    ],
    [
      "better",
      { metric: "f1", respond: (request) => scriptedModels(request).replace(/^(red|blue)$/, "$1 queue") },
      "prompt patterns test-rows breakdown candidates cost serving",
      ["scores 0.67", WINNER, FIXED],
      [],
    ],
  ])(
    "shows the right sections and words when the verdict is %s",
    async (verdict, settings, sectionIds, present, absent) => {
      const { result, page, words, summary } = await reportOf(await harnessWith(settings));
      expect(result.verdict).toBe(verdict);
      expect(sectionIdsOf(page).join(" ")).toBe(sectionIds);
      for (const phrase of present) expect(words).toContain(phrase);
      for (const phrase of absent) expect(words).not.toContain(phrase);
      expect(words + summary).not.toMatch(/undefined|NaN|Infinity|null|\[object|false/);
    },
  );

  test("compares with the current version after the prompt was edited", async () => {
    const harness = await harnessWith();
    await harness.run();
    writeFiles(harness.folder, { "prompt.md": `${STARTING_PROMPT} Be brief.` });
    const { words, summary } = await reportOf(harness);
    expect(words).toContain("From the current version to the winner");
    expect(summary).toContain("|  | Current version | Winner | Change |");
  });
});
