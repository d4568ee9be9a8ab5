import { expect, test } from "vitest";
import { requestKey } from "../../src/models/request-key.ts";
import { CLAUDE, OLLAMA, requestOf } from "./support.ts";

const text = { type: "string" };
const user = (content) => ({ role: "user", content });

test("keys stay as they are, because stored replies depend on them", () => {
  const conversation = { system: "S", messages: [user("U")], sample: 1 };
  const spec = { model: "m", maxTokens: 10, contextTokens: 20 };
  const claude = { spec: { ...spec, provider: "anthropic", thinking: "low" }, ...conversation, schema: text };
  const ollama = { spec: { ...spec, provider: "ollama", temperature: 0 }, ...conversation };
  expect([requestKey(claude), requestKey(ollama)]).toEqual([
    "e162346a54859984234746c47ef60a9b",
    "05d074ae793e696821e10b1a4191b873",
  ]);
});

test("anything that can change the reply changes the key", () => {
  const requests = [
    requestOf(OLLAMA),
    requestOf("ollama/claude-haiku-5-5"),
    requestOf(CLAUDE),
    ...[{ maxTokens: 5 }, { contextTokens: 4096 }, { temperature: 1 }, { thinking: false }, { thinking: "low" }].map(
      (settings) => requestOf({ model: OLLAMA, ...settings }),
    ),
    ...[
      { sample: 1 },
      { system: undefined },
      { system: "a", messages: [user("b")] },
      { system: "a", messages: [user("b ")] },
      { system: "a", messages: [{ role: "assistant", content: "b" }] },
      { system: undefined, messages: [user("a"), user("b")] },
      { system: undefined, messages: [user("ab")] },
      { schema: { properties: { reason: text, answer: text } } },
      { schema: { properties: { answer: text, reason: text } } },
    ].map((changes) => requestOf(OLLAMA, changes)),
  ];
  expect(new Set(requests.map(requestKey)).size).toBe(requests.length);
});

test("settings that are never sent do not change the key", () => {
  const unsent = { model: CLAUDE, price: { input: 9, output: 9 }, timeoutSeconds: 5, contextTokens: 50_000 };
  expect(requestKey(requestOf(unsent, { system: "" }))).toBe(requestKey(requestOf(CLAUDE, { system: undefined })));
});
