import { afterAll, beforeAll, expect, test } from "vitest";
import { connectModels } from "../../src/models/connect.ts";
import { estimateTokens } from "../../src/models/cost.ts";
import { ContextOverflow, UnusableModel } from "../../src/models/model.ts";
import type { Models } from "../../src/models/port.ts";
import { call, failureOf, requestOf, specOf } from "../models/support.ts";
import { startOllama } from "../support/ollama.ts";

let ollama: Awaited<ReturnType<typeof startOllama>>;
let models: Models;

beforeAll(async () => {
  ollama = await startOllama();
  models = connectModels({ env: ollama.env });
});

afterAll(() => ollama?.stop());

const settingsWith = (settings = {}) => ({ model: ollama.model, contextTokens: 512, maxTokens: 64, ...settings });

function ask(content: string, settings = {}, changes = {}) {
  const conversation = { system: "Answer briefly.", messages: [{ role: "user", content }], ...changes };
  return models.send(requestOf(settingsWith(settings), conversation), call());
}

test("a real model answers, with its token counts", async () => {
  const reply = await ask("What is the capital of France?", { thinking: false });
  expect(reply).toMatchObject({ text: expect.stringContaining("Paris"), stop: "complete" });
  expect(reply.tokens.input).toBeGreaterThan(7);
  expect(reply.tokens.output).toBeGreaterThan(0);
});

test("the reply follows a schema, including its bounds and the order of its fields", async () => {
  const schema = {
    type: "object",
    properties: {
      team: { type: "string", enum: ["zebra", "quartz"] },
      rows: { type: "array", items: { type: "integer", minimum: 70, maximum: 79 }, minItems: 2, maxItems: 2 },
      note: { type: "string", maxLength: 8 },
    },
    required: ["team", "rows", "note"],
    additionalProperties: false,
  };
  const reply = await ask("Describe Paris as JSON.", { maxTokens: 128 }, { schema });
  const { team, rows, note } = JSON.parse(reply.text);
  expect(Object.keys(JSON.parse(reply.text))).toEqual(["team", "rows", "note"]);
  expect(["zebra", "quartz"]).toContain(team);
  expect(rows.join()).toMatch(/^7\d,7\d$/);
  expect(note.length).toBeLessThanOrEqual(8);
});

test.each([
  { type: "array", items: { type: "string", maxLength: 1000 }, maxItems: 1000 },
  { type: "string", minLength: 1, maxLength: 20_000 },
  { type: "array", items: { type: "integer" }, maxItems: 5000 },
])("a schema with a large bound is still enforced: %j", async (zebra) => {
  const schema = { type: "object", properties: { zebra }, required: ["zebra"], additionalProperties: false };
  const { text } = await ask("What is the capital of France?", { maxTokens: 10 }, { schema });
  expect(text).toMatch(/^\{\s*"zebra"/);
});

test("a reply that reaches maxTokens is cut off", async () => {
  const reply = await ask("Tell a long story about a fox.", { maxTokens: 4 });
  expect(reply).toMatchObject({ stop: "cut-off", tokens: { output: 4 } });
});

test("a reply that Ollama stops for repeating itself is cut off", async () => {
  // This tokenizer gives each digit a token of its own.
  const schema = { type: "string", enum: ["7".repeat(60)] };
  const reply = await ask("Write a number.", { maxTokens: 128 }, { schema });
  expect(reply.stop).toBe("cut-off");
  expect(reply.text.length).toBeLessThan(60);
});

test("a reply that fills the context is cut off, and the prompt is not shifted out", async () => {
  const schema = { type: "string", enum: ["1234567890".repeat(10)] };
  const { stop, tokens } = await ask("7 ".repeat(235), { maxTokens: 128 }, { schema });
  expect(stop).toBe("cut-off");
  expect(tokens.output).toBeLessThan(40);
});

test("the sample number decides the reply at a high temperature", async () => {
  const replyFor = async (sample) => (await ask("Invent a story.", { temperature: 2, maxTokens: 12 }, { sample })).text;
  // The first call fills Ollama's prompt cache, which shifts its arithmetic slightly.
  await replyFor(0);
  const first = await replyFor(1);
  expect(await replyFor(2)).not.toBe(first);
  expect(await replyFor(1)).toBe(first);
});

test("a request longer than the context is an error, whether the excess is in the row or in the history", async () => {
  const long = "The fox ran over the hill. ".repeat(200);
  const messages = [
    { role: "user", content: long },
    { role: "assistant", content: "I see." },
    { role: "user", content: "Who ran?" },
  ];
  expect(await failureOf(ask(long))).toBeInstanceOf(ContextOverflow);
  expect(await failureOf(ask("", {}, { messages }))).toBeInstanceOf(ContextOverflow);
});

test("the token estimate is above the real count for English, and not far above", async () => {
  const text = "My card was charged twice on 3 May, and nobody has answered my e-mail. Please refund order 88213.";
  const count = async (content) => (await ask(content, { maxTokens: 1 })).tokens.input;
  const real = (await count(`Hello ${text}`)) - (await count("Hello"));
  expect(estimateTokens(text)).toBeGreaterThanOrEqual(real);
  expect(estimateTokens(text)).toBeLessThan(real * 1.5);
});

test("the preflight accepts the defaults, and rejects what the model cannot do", async () => {
  const preflight = (settings) => models.preflight(specOf(settingsWith(settings)), call());
  expect(await models.preflight(specOf(ollama.model), call())).toEqual([]);
  await expect(preflight({ contextTokens: 9000 })).rejects.toThrow('Set "contextTokens" to 8192 or less');
  await expect(preflight({ thinking: true })).rejects.toThrow("cannot think");
  await expect(preflight({ model: "ollama/missing:1b" })).rejects.toThrow("ollama pull missing:1b");
  expect(await failureOf(preflight({ model: "ollama/two words" }))).toBeInstanceOf(UnusableModel);
});

test.each([{ model: "ollama/missing:1b" }, { thinking: true }, { thinking: "max" }])(
  "a call with %j finds the model unusable",
  async (settings) => {
    expect(await failureOf(ask("Hello", settings))).toBeInstanceOf(UnusableModel);
  },
);
