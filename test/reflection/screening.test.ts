import { describe, expect, test } from "vitest";
import { askForPrompt } from "../../src/reflection/ask-for-prompt.ts";
import { screenProposal } from "../../src/reflection/screening.ts";
import { asksForNotes } from "../demos/harness.ts";
import { memoryHarness } from "../support/memory-run.ts";
import {
  isDiagnosis,
  isReflection,
  STARTING_PROMPT,
  scriptedDiagnosis,
  scriptedStudent,
  ticketsCsv,
} from "../support/scripted-task.ts";

const RULES = { original: "Route it.", known: [], keep: [], rows: [], labels: [] };

async function draftOf(prompt, rules = {}) {
  const reflector = { roomTokens: 6000, ask: async () => ({ text: JSON.stringify({ prompt }), stop: "complete" }) };
  const screen = { ...RULES, ...rules };
  return askForPrompt(reflector, { id: "a", system: "", request: () => "Write.", screen, round: 0, operator: "any" });
}

describe("a fence around the whole proposal", () => {
  test.each([
    ["```markdown\nPick one.\n```", "Pick one."],
    ["\n```\r\nPick one.\r\n```\r\n", "Pick one."],
    ["~~~text\nPick one.\n~~~~", "Pick one."],
    ["```\nPick one.```", "Pick one."],
    ["````\n```\nPick one.\n```\n````", "Pick one."],
    ["```\nReply as:\n```json\n{}\n```\n```", "Reply as:\n```json\n{}\n```"],
    ["```md\nReply as:\n```\nbug\n```\nBe brief.\n```", "Reply as:\n```\nbug\n```\nBe brief."],
  ])("is removed from %j", async (written, prompt) => {
    expect(await draftOf(written)).toEqual({ prompt, refused: [] });
  });

  test.each([
    "```json\n{}\n```\nReply like that, and never like:\n```json\n[]\n```",
    "```markdown\n# A\n```\nReply like that, and never like:\n```markdown\n# B\n```",
    "```\nbug\n```\nReply like that.",
    "```bug``` or ```sales```",
  ])("is not what %j has", async (prompt) => {
    expect(await draftOf(prompt)).toEqual({ prompt, refused: [] });
  });

  test("stays if the starting prompt has one", async () => {
    const prompt = "```\nPick one.\n```";
    expect(await draftOf(prompt, { original: "```\nRoute it.\n```" })).toEqual({ prompt, refused: [] });
  });

  test("hides neither an empty proposal nor a repeated one", async () => {
    expect((await draftOf("```\n```")).refused[0].kind).toBe("empty");
    expect((await draftOf("```\nRoute it.\n```", { known: ["Route it."] })).refused[0].kind).toBe("duplicate");
  });
});

test.each([
  ["Read the text in <input>.", {}, "<input>"],
  ["Read what is between <input> and </input>.", {}, "<input>"],
  ["Match the <expected>...</expected> label.", {}, "<expected>"],
  ['Do as in <example number="2">.', {}, "<example>"],
  ["<example><input>Hi</input><expected>bug</expected></example>", {}, undefined],
  ["Route what is in <input>.\n<input>{{text}}</input>", { original: "Route {{text}}." }, undefined],
  ["Read the text in <input>.", { context: "<input>{{text}}</input>" }, undefined],
  ["Read the text in <input>.", { original: "The ticket is in <input> tags." }, undefined],
  ["An <input> field is a bug.", { rows: [{ values: { html: '<input type="text">' }, answer: "bug" }] }, undefined],
])("a tag of the request is rejected only where the student could not know it: %s", async (prompt, rules, tag) => {
  const rejection = await screenProposal(prompt, { ...RULES, ...rules });
  expect(rejection?.reason.match(/<\w+>/)[0]).toBe(tag);
});

test("a name that is written as a variable is in neither the reason nor the record", async () => {
  const rows = [{ values: { text: "From Marisol Quenneville: hello" }, answer: "bug" }];
  expect(await screenProposal("Greet {{Marisol Quenneville}}.", { ...RULES, rows })).toEqual({
    kind: "copied",
    reason: "It copied a person's name from a row.",
  });
});

test.each(["espo", "espo-paper", "gepa", "copro", { name: "mipro", bootstrapped: 0, labelled: 0 }])(
  "%j lets a name that is in every row reach no result",
  async (optimizer) => {
    const respond = (request) => {
      if (!isReflection(request)) return scriptedStudent(request);
      if (asksForNotes(request)) return JSON.stringify({ notes: "Marisol Quenneville writes often." });
      if (isDiagnosis(request)) return scriptedDiagnosis(request).replaceAll("the topic", "Marisol Quenneville");
      return JSON.stringify({ prompt: `${STARTING_PROMPT} Tickets from MARISOL  Quenneville are red.` });
    };
    const files = { "train.csv": ticketsCsv("From Marisol Quenneville: a", 12) };
    const harness = memoryHarness({ settings: { optimizer, validation: 8, test: 8 }, files, respond });
    const result = await harness.run();
    expect(result.refused).toContainEqual(expect.objectContaining({ kind: "copied" }));
    expect(result.winner.prompt).toBe(STARTING_PROMPT);
    const summary = await harness.ports.files.read(`results/routing/${result.runId}/summary.md`);
    expect(JSON.stringify(result) + summary).not.toMatch(/marisol|quenneville/i);
    expect(result.diagnosis.patterns.some(({ rootCause }) => rootCause.includes("[person's name]"))).toBe(
      /^espo/.test(optimizer),
    );
  },
);
