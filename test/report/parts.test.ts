import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { goldText } from "../../src/metrics/gold-text.ts";
import { agreementOn } from "../../src/report/agreement.ts";
import { breakdownOf } from "../../src/report/breakdown.ts";
import { html } from "../../src/report/html/markup.ts";
import { boxesOverlap, positionLabels, ticksFor } from "../../src/report/html/plot-layout.ts";
import { excerpt } from "../../src/report/report.ts";
import { summaryMarkdown } from "../../src/report/summary.ts";
import { lookSentence } from "../../src/report/verdict-sentence.ts";

test("a template escapes text in elements, attributes and lists, and escapes nothing twice", () => {
  const inner = html`<b>${"a<b"}</b>`;
  expect(String(html`<p title="${`"'`}">${[inner, "&", 0, false, null]}${"\u001b"}</p>`)).toBe(
    '<p title="&quot;&#39;"><b>a&lt;b</b>&amp;0[U+001B]</p>',
  );
});

test("an excerpt keeps both ends and splits no character", () => {
  expect(excerpt("😀".repeat(6), 6)).toEqual({ text: "😀".repeat(6), leftOut: 0 });
  expect(excerpt(`a${"😀".repeat(8)}z`, 6)).toEqual({ text: "a😀😀😀 […] 😀z", leftOut: 4 });
});

test.each([
  ["", "judge", "Hello", ""],
  ["['red', 'blue']", "exact", "red", "blue or red"],
  ['["red","blue"]', "exact", '["red"]', '["red","blue"]'],
  ['["red","blue"]', "json", "", '["red","blue"]'],
  [{ queue: "red", note: "" }, "exact", "", "queue: red\nnote: (empty)"],
])("the gold %j under %s, answered %j, reads as %j", (gold, name, answer, text) => {
  expect(goldText(gold, { name }, [answer])).toBe(text);
});

describe("the breakdown", () => {
  const scored = (gold, answer) => ({ answer, score: Number(gold === answer), labels: { gold, picks: [answer] } });
  const tested = [
    ["a", "a", "a"],
    ["a", "b", "a"],
    ["b", "b", "a"],
    ["b", "b", "b"],
  ].map(([gold, before, after]) => ({
    row: { answer: gold },
    before: scored(gold, before),
    after: scored(gold, after),
  }));

  test("gives each label's mean, with losses first, or its F1 under macro-f1", () => {
    expect(breakdownOf(tested, { name: "exact" }).groups.shown).toEqual([
      { name: "b", rows: 2, before: 1, after: 0.5 },
      { name: "a", rows: 2, before: 0.5, after: 1 },
    ]);
    expect(breakdownOf(tested, { name: "macro-f1" }).groups.shown[0]).toEqual({
      name: "b",
      rows: 2,
      before: 0.8,
      after: 2 / 3,
    });
  });

  test("groups by field when answers are records", () => {
    const row = { answer: { queue: "red", urgent: "yes", note: "" } };
    const one = {
      row,
      before: { score: 0, answer: "" },
      after: { score: 2 / 3, answer: '{"queue":"Red","urgent":"no"}' },
    };
    const { by, groups } = breakdownOf([one], { name: "exact" });
    expect([by, groups.shown.map(({ name, before, after }) => `${name} ${before} ${after}`)]).toEqual([
      "field",
      ["note 0 1", "queue 0 1", "urgent 0 0"],
    ]);
  });

  test("is left out when answers are missing or do not repeat", () => {
    for (const answerAt of [() => "", (index) => `answer ${index}`])
      expect(
        breakdownOf(
          tested.map((one, index) => ({ ...one, row: { answer: answerAt(index) } })),
          { name: "exact" },
        ),
      ).toBeNull();
  });
});

test("agreement needs at least three prompts, and nearly all must give the same answer", () => {
  const votes = (wrong, right) => [
    ...Array(wrong).fill({ answer: "7", passed: false }),
    ...Array(right).fill({ answer: "8", passed: true }),
  ];
  expect(agreementOn(votes(9, 1), new Set())).toEqual({ answer: "7", agreeing: 9, voters: 10 });
  expect([votes(2, 0), votes(8, 2)].map((some) => agreementOn(some, new Set()))).toEqual([undefined, undefined]);
});

test("an inconclusive verdict whose interval leaves out zero says why", () => {
  const sentence = (interval, verdict = "inconclusive") =>
    lookSentence({ verdict, comparison: { look: 1, alpha: 0.025, pBetter: 0.031, pWorse: 0.062, interval } });
  expect(sentence([0.003, 0.29])).toContain('"better" needs p at most 0.025, and it is 0.031');
  expect(sentence([-0.29, -0.003])).toContain('"worse" needs p at most 0.025, and it is 0.062');
  expect([sentence([-0.01, 0.29]), sentence([0.1, 0.29], "better")]).toEqual([undefined, undefined]);
});

describe("the plot", () => {
  test("never lets two labels overlap, even when the dots coincide", () => {
    const coordinate = fc.constantFrom(20, 100, 104, 280);
    const dot = fc.record({
      x: coordinate,
      y: coordinate,
      radius: fc.integer({ min: 4, max: 14 }),
      label: fc.constantFrom("c1", "c12 winner (20)"),
    });
    fc.assert(
      fc.property(fc.array(dot, { minLength: 1, maxLength: 20 }), (dots) => {
        const boxes = positionLabels(dots, { x: 0, y: 0, width: 300, height: 300 });
        expect(boxes[0]).toBeDefined();
        expect(boxes.filter((a) => a && boxes.some((b) => b && a !== b && boxesOverlap(a, b)))).toEqual([]);
      }),
    );
  });

  test("has an axis even when every score is the same", () => {
    expect([ticksFor([100, 100], 5, 100), ticksFor([0, 0], 5, 100), ticksFor([41, 78], 5, 100)]).toEqual([
      [99, 100],
      [0, 1],
      [40, 50, 60, 70, 80],
    ]);
  });
});

describe("summary.md", () => {
  const summaryOf = (prompt, student = "ollama/small") =>
    summaryMarkdown({
      serving: null,
      cliFlags: " --cloud",
      result: {
        name: "routing",
        runId: "r1",
        student,
        verdict: "untested",
        comparison: null,
        baseline: { id: "c0", prompt: "```\nOld.", length: 8, testScore: null },
        winner: { id: "c1", prompt, length: prompt.length, testScore: null },
        rows: { test: 0 },
        mustPass: { rows: 0, failed: [] },
        ...{ removed: [], restored: [], concerns: [] },
        promotion: { outcome: "proposed", version: 2, current: 1, held: null },
        usage: { costUsd: 0 },
      },
    });

  test("has a fence that the prompt cannot close, and formats names as code", () => {
    const summary = summaryOf("```\nA\r`````\n@team ![x](y) <b>", "a`@b\n<i>");
    expect(summary).toContain("\n``````diff\n ```\n-Old.\n+A\n+`````\n+@team ![x](y) <b>\n``````\n");
    expect(summary).toContain("`` a`@b <i> ``");
    expect(summary).toContain("`espo prompt promote routing 2 --cloud`");
  });

  test("fits in a pull request comment however long the prompt is", () => {
    const summary = summaryOf(`${"`".repeat(5000)}\n`.repeat(200));
    expect(summary.length).toBeLessThan(20_000);
    expect(summary).toMatch(/The diff has \d+ more lines/);
  });
});
