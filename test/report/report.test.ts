import { describe, expect, test } from "vitest";
import { laptopHarness } from "../support/laptop-run.ts";
import {
  isProposal,
  isReflection,
  queueOf,
  STARTING_PROMPT,
  scriptedModels,
  scriptedStudent,
  textOf,
  ticketsCsv,
  writeFiles,
} from "../support/scripted-task.ts";
import { HOSTILE, hostileHarness, reportOf } from "./support.ts";

const optimizer = { strategies: 2, rounds: 0 };
const harnessWith = ({ respond = scriptedModels, files = {}, ...settings } = {}) =>
  laptopHarness({ settings: { optimizer, ...settings }, files, respond });
const isRetrial = (request) =>
  !isReflection(request) && textOf(request).startsWith("train") && request.system !== STARTING_PROMPT;
const topicIn = (request) => / about (\w+)/.exec(textOf(request))[1];

describe("what the winner fixed", () => {
  test("is measured on the diagnosed rows alone, once each, after the test", async () => {
    const harness = await harnessWith();
    const { words, result } = await reportOf(harness);
    const retrials = harness.server.requests.filter(isRetrial);
    expect(retrials).toHaveLength(18);
    expect(harness.server.requests.slice(-18)).toEqual(retrials);
    expect(new Set(retrials.map((request) => request.system))).toEqual(new Set([result.winner.prompt]));

    const tallies = [...words.matchAll(/(\d+) of (\d+) fixed/g)];
    const total = (group) => tallies.reduce((sum, tally) => sum + Number(tally[group]), 0);
    expect([total(1), total(2)]).toEqual([
      retrials.filter((request) => scriptedStudent(request) !== "unsure").length,
      18,
    ]);
  });

  test("is not measured where the cap has no room, and the run is still complete", async () => {
    const whole = await (await harnessWith()).run();
    const maxCalls = whole.usage.studentCalls + whole.usage.reflectionCalls - 17;
    const harness = await harnessWith({ maxCalls });
    const { result, words } = await reportOf(harness);
    expect(result).toMatchObject({ status: "completed", verdict: whole.verdict, comparison: whole.comparison });
    expect(harness.server.requests).toHaveLength(maxCalls);
    expect(words).toMatch(/ of 1 fixed 5 not measured/);
    expect(words.match(/Fixed: not measured/g)).toHaveLength(2);
  });

  test("counts a row that the winner does not fit beside as not fixed, and the verdict stands", async () => {
    const tooLong = {
      status: 400,
      body: {
        type: "error",
        error: { type: "invalid_request_error", message: "prompt is too long: 9 tokens > 8 maximum" },
      },
    };
    const { result, words } = await reportOf(
      await harnessWith({ respond: (request) => (isRetrial(request) ? tooLong : scriptedModels(request)) }),
    );
    expect(result).toMatchObject({ status: "completed", verdict: "better" });
    expect(words).toMatch(/\b0 of \d+ fixed/i);
    expect(words).not.toContain("not measured");
  });
});

describe("the report", () => {
  test("keeps its order and escapes every text, and the summary holds no row", async () => {
    const { page, summary } = await reportOf(await hostileHarness());
    const ids = [...page.matchAll(/<section id="([\w-]+)"/g)].map((match) => match[1]);
    expect(ids.join(" ")).toBe("prompt patterns test-rows breakdown candidates refused doubts cost serving notes");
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

  test("doubts a label that every prompt contradicts, but not rows that they all shrug at", async () => {
    const files = { "validation.csv": `${ticketsCsv("validation", 16)}an odd one about apples,blue\n` };
    const { words } = await reportOf(await harnessWith({ files }));
    expect(words).toMatch(
      /validation\.csv:18 an odd one about apples Labelled blue In doubt because 4 of 4 prompts answered &quot;red&quot;/,
    );
    expect(words.match(/In doubt because/g)).toHaveLength(1);
  });

  test("bounds long lists and long rows, and says what it left out", async () => {
    const files = { "test.csv": ticketsCsv("test", 120).replaceAll("ticket", "word ".repeat(1000)) };
    const { result, words, page } = await reportOf(await harnessWith({ files }));
    expect(words).toContain(`Showing 25 of ${result.comparison.fixed} rows.`);
    expect(words).toMatch(/4,1\d\d characters left out/);
    expect(page.length).toBeLessThan(100_000);
  });

  const refusing = (request) => (isProposal(request) ? '{"prompt":" "}' : scriptedModels(request));
  const perfect = (request) => (isReflection(request) ? scriptedModels(request) : queueOf(topicIn(request)));
  const failsTheTest = (request) =>
    !isReflection(request) && textOf(request).startsWith("test") && request.system !== STARTING_PROMPT
      ? ""
      : scriptedModels(request);

  test.each([
    [
      "untested",
      { test: 0 },
      ["no test rows to confirm it", "Cost and latency were not measured"],
      ["Test rows fixed"],
    ],
    [
      "unchanged",
      { respond: refusing },
      ["The prompt to keep", "stood alone", "The prompt was empty."],
      ["Winner", "Fixed"],
    ],
    [
      "inconclusive",
      { respond: perfect },
      ["nothing to diagnose", "prompt.md still holds the starting prompt"],
      ["Broken"],
    ],
    ["worse", { respond: failsTheTest }, ["Broken 10", "Empty reply", "40 replies with no answer"], ["Fixed 0"]],
    [
      "better",
      { metric: "f1", respond: (request) => scriptedModels(request).replace(/^(red|blue)$/, "$1 queue") },
      ["scores 0.67"],
      [],
    ],
  ])("reads well when the verdict is %s", async (verdict, settings, present, absent) => {
    const { result, words, summary } = await reportOf(await harnessWith(settings));
    expect(result.verdict).toBe(verdict);
    for (const phrase of present) expect(words).toContain(phrase);
    for (const phrase of absent) expect(words).not.toContain(phrase);
    expect(words + summary).not.toMatch(/undefined|NaN|Infinity|null|\[object|false/);
  });

  test("of an edit compares with the current version", async () => {
    const harness = await harnessWith();
    await harness.run();
    writeFiles(harness.folder, { "prompt.md": `${STARTING_PROMPT} Be brief.` });
    const { words, summary } = await reportOf(harness);
    expect(words).toContain("From the current version to the winner");
    expect(summary).toContain("|  | Current version | Winner | Change |");
  });
});
