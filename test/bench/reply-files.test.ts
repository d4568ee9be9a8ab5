import { expect, test } from "vitest";
import { withReplyFiles } from "../../bench/real/reply-files.ts";
import { hashOf } from "../../src/base/hash.ts";
import { connectModels } from "../../src/models/connect.ts";
import { requestKey } from "../../src/models/request-key.ts";
import { memoryStores } from "../support/memory-stores.ts";

const ADDRESS = "http://127.0.0.1:1";
const requestTo = (provider) => ({ spec: { provider, model: "m" }, messages: [], sample: 0 });
const replyFrom = (files, env, request, text) =>
  withReplyFiles({ ...connectModels({ env }), send: async () => ({ text }) }, files).send(request, {});

test.each([
  ["anthropic", "any"],
  ["bedrock", "any"],
  ["manual", "any"],
  ["openai", hashOf(ADDRESS)],
  ["ollama", hashOf("")],
])("a recorded reply of %s replays from replies/%s", async (provider, folder) => {
  const [{ files }, request] = [memoryStores(), requestTo(provider)];
  await files.write(`replies/${folder}/${requestKey(request)}.json`, JSON.stringify({ reply: { text: "recorded" } }));
  expect(await replyFrom(files, { OPENAI_BASE_URL: ADDRESS }, request, "new")).toEqual({ text: "recorded" });
});

test("a stub's reply is not replayed for the real API", async () => {
  const [{ files }, request] = [memoryStores(), requestTo("anthropic")];
  await replyFrom(files, { ANTHROPIC_BASE_URL: ADDRESS }, request, "stub");
  expect(await replyFrom(files, {}, request, "real")).toEqual({ text: "real" });
});
