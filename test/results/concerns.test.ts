import { range } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { fallsIn } from "../../src/results/falls.ts";
import { formChangeIn } from "../../src/results/reply-form.ts";
import { memoryHarness } from "../support/memory-run.ts";
import { isProposal, isReflection, scriptedModels, textOf } from "../support/scripted-task.ts";

const PROMPT = "Label the ticket routine or urgent. Reply with the label only.";
const numberIn = (request) => Number(/\d+/.exec(textOf(request))[0]);
const labelOf = (number) => (number % 9 < 2 ? "urgent" : "routine");
const csv = (split, rows) => ["text,answer", ...range(rows).map((n) => `${split} ${n},${labelOf(n)}`)].join("\n");

/** `before` and `after` give the student's reply to a row's number, under the starting prompt and the proposal. */
async function run({ before, after, prompt = PROMPT, proposal = `${PROMPT} Be sure.`, ...settings }) {
  const harness = memoryHarness({
    settings: { promote: "auto", metric: "choice", ...settings },
    files: {
      "prompt.md": prompt,
      "train.csv": csv("train", 36),
      "validation.csv": csv("validation", 36),
      "test.csv": csv("test", 180),
    },
    respond(request) {
      if (isProposal(request)) return JSON.stringify({ diagnosis: "", prompt: proposal });
      if (isReflection(request)) return scriptedModels(request);
      return (request.system === prompt ? before : after)(numberIn(request));
    },
  });
  const result = await harness.run();
  return { ...result, summary: await harness.ports.files.read(`results/routing/${result.runId}/summary.md`) };
}

const halfWrong = (number) => (number % 2 === 0 ? "urgent" : labelOf(number));

test("a winner that never says the rare label is held, and the fall is named", async () => {
  const result = await run({ before: halfWrong, after: () => "routine" });
  expect(result).toMatchObject({
    verdict: "better",
    concerns: [{ kind: "fall", of: "label", name: "urgent", before: 1, after: 0 }],
    promotion: { outcome: "proposed", held: "It scores lower on a label." },
  });
  expect(result.summary).toContain("The label `urgent` falls from 100.0% to 0.0%, on 48 rows.");
});

test("summary.md names no answer that the prompt does not", async () => {
  const prompt = "Label the ticket.";
  const result = await run({ before: halfWrong, after: () => "routine", prompt, proposal: `${prompt} Be sure.` });
  expect(result.summary).toContain("A label falls from 100.0% to 0.0%");
  expect(result.summary).not.toContain("urgent");
});

test("a winner that explains itself is held, and the new form is named", async () => {
  const result = await run({ before: halfWrong, after: (number) => `I would call this one ${labelOf(number)}.` });
  expect(result).toMatchObject({ verdict: "better", promotion: { held: "It changes the form of the replies." } });
  expect(result.summary).toContain("changes from `the answer alone` to `the answer with other text`.");
});

test("a harmless gain is promoted", async () => {
  const result = await run({ before: halfWrong, after: (number) => (number === 1 ? "routine" : labelOf(number)) });
  expect(result).toMatchObject({ concerns: [], promotion: { outcome: "promoted" } });
});

test("`shorter` needs a winner with no concern", async () => {
  const wordy = { prompt: `${PROMPT} ${PROMPT}`, proposal: PROMPT, before: labelOf };
  expect((await run({ ...wordy, after: labelOf })).verdict).toBe("shorter");
  expect(await run({ ...wordy, after: (number) => `${labelOf(number).toUpperCase()}.` })).toMatchObject({
    verdict: "inconclusive",
    prompt: wordy.prompt,
    concerns: [{ kind: "form" }],
    summary: expect.stringContaining("But it raises a concern, so keep the starting prompt."),
  });
});

test("a part of a mix that falls is held", async () => {
  const result = await run({
    metric: { name: "mix", parts: [{ name: "contains", weight: 9 }, { name: "exact" }] },
    before: halfWrong,
    after: (number) => `${labelOf(number)} ticket`,
  });
  expect(result.concerns).toContainEqual(expect.objectContaining({ of: "part", name: "exact", after: 0 }));
});

describe("a fall", () => {
  const rows = (count, answer, before, after) =>
    range(count).map(() => ({
      row: { answer },
      before: { score: before, answer: "" },
      after: { score: after, answer: "" },
    }));
  const namesIn = (tested, metric = { name: "exact" }) => fallsIn(tested, metric, 0).map(({ name }) => name);

  test("is found on three rows only if none is left right", () => {
    const gain = rows(40, "common", 0, 1);
    expect(namesIn([...gain, ...rows(3, "rare", 1, 0)])).toEqual(["rare"]);
    expect(namesIn([...gain, ...rows(3, "rare", 1, 0), ...rows(1, "rare", 1, 1)])).toEqual([]);
    expect(namesIn([...gain, ...rows(2, "rare", 1, 0)])).toEqual([]);
  });

  test("is found in a field, and in one label of a field", () => {
    const graded = (urgency, topic) => ({ score: 0.5, answer: JSON.stringify({ urgency, topic }) });
    const tested = range(40).map((number) => {
      const urgency = number < 8 ? "high" : "low";
      return { row: { answer: { urgency, topic: "tax" } }, before: graded(urgency, "?"), after: graded("low", "tax") };
    });
    expect(namesIn(tested)).toEqual(["urgency: high", "urgency"]);
  });
});

describe("the form of the replies", () => {
  const change = (before, after, answer = "red") => {
    const reply = (text) => ({ text, answer: answer ?? text, gold: "red" });
    return formChangeIn(Array(20).fill({ before: reply(before), after: reply(after) }), 0)?.after;
  };

  test.each([
    ['{"queue":"red"}', '```json\n{"queue":"red"}\n```', "a JSON object, in a code fence"],
    ['{"queue":"red"}', 'Sure: {"queue":"red"}', "JSON with text around it"],
    ['{"queue":"red","why":"x"}', '{"queue":"red"}', "a JSON object without why (string)"],
    ['{"n":1}', '{"n":"1"}', "a JSON object without n (number)"],
    ['{"a":{"b":1}}', '{"a":{"c":1}}', "a JSON object without a.b (number)"],
    ['{"a":{"b":1}}', '{"a":null}', undefined],
    ["Label: red", "I think it is red", "the answer with other text"],
    ["<q>red</q>", "red", "the answer alone"],
    ["red", "Red.", "the answer alone, with other letter case or punctuation"],
    ["Red.", "red", undefined],
    ['{"queue":"red"}', '{ "queue": "red", "why": "x" }', undefined],
  ])("from %j to %j is %j", (before, after, form) => {
    expect(change(before, after)).toBe(form);
  });

  test("changes when free text grows threefold", () => {
    expect(change("a".repeat(50), "a".repeat(200), null)).toBe("about 200 characters");
    expect(change("a".repeat(50), "a".repeat(120), null)).toBeUndefined();
  });
});
