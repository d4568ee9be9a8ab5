import { inspect } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { connectModels } from "../../src/models/connect.ts";
import { UnusableModel } from "../../src/models/model.ts";
import { CLAUDE, call, failureOf, requestOf, serve, specOf } from "./support.ts";

const price = { input: 1, output: 1 };
const apiError = (status, message, code = undefined) => ({
  status,
  body: { type: "error", error: { type: "api_error", message, details: code && { error_code: code } } },
});

test("a plain call sends four fields, and never a temperature", async () => {
  const { send, server } = await serve();
  await send(CLAUDE, { spec: { ...specOf(CLAUDE), temperature: 0.7 } });
  expect(Object.keys(server.requests[0].body).sort()).toEqual(["max_tokens", "messages", "model", "system"]);
});

test("a maxTokens for which the SDK asks for streaming is still sent", async () => {
  const { send } = await serve();
  expect((await send({ model: CLAUDE, maxTokens: 64_000 })).text).toBe("billing");
});

test.each([
  ["claude-haiku-5-5", false, { type: "disabled" }, undefined],
  ["claude-sonnet-5-5", false, { type: "between_tools" }, undefined],
  ["claude-sonnet-4-6", true, { type: "adaptive" }, undefined],
  ["claude-sonnet-5-6", "low", { type: "adaptive" }, { effort: "low" }],
  ["claude-haiku-4-5-20251001", true, { type: "enabled", budget_tokens: 2048 }, undefined],
])("%s gets thinking: %s in the form that it accepts", async (id, thinking, sent, output) => {
  const { send, preflight, server } = await serve();
  const settings = { model: `anthropic/${id}`, thinking };
  expect(await preflight(settings)).toEqual([]);
  expect((await send(settings)).text).toBe("billing");
  expect(server.requests[0].body.thinking).toEqual(sent);
  expect(server.requests[0].body.output_config).toEqual(output);
});

test("a schema loses the bounds that Claude rejects, but not a field named like one", async () => {
  const { send, server } = await serve();
  const rows = { type: "array", minItems: 3, maxItems: 7, items: { type: "integer", minimum: 1, maximum: 9 } };
  const schema = {
    type: "object",
    properties: { rows, maximum: { type: "string", maxLength: 5 } },
    required: ["rows"],
  };
  const before = structuredClone(schema);
  await send(CLAUDE, { schema });
  expect(server.requests[0].schema).toMatchObject({
    properties: { rows: { description: expect.stringContaining("maxItems: 7") }, maximum: { type: "string" } },
    required: ["rows"],
  });
  expect(schema).toEqual(before);
});

test("a schema that cannot be sent is fatal, and costs nothing", async () => {
  const { send, server } = await serve();
  const error = await failureOf(send(CLAUDE, { schema: { type: "object", properties: { anything: {} } } }));
  expect(error).toMatchObject({ name: "ModelError", message: expect.stringContaining("schema") });
  expect(server.requests).toEqual([]);
});

test.each([
  ["stop_sequence", "complete", "billing"],
  ["refusal", "refused", "billing"],
  ["model_context_window_exceeded", "cut-off", "billing"],
  ["pause_turn", "cut-off", "billing"],
  ["schema_enforcement_failed", "cut-off", ""],
])("%s is %s, and its tokens are counted", async (reason, stop, text) => {
  const tokens = { input: 1, output: 2, cacheRead: 3, cacheWrite: 4 };
  const { send } = await serve(() => ({ text: "billing", stop: reason, tokens }));
  expect(await send(CLAUDE)).toMatchObject({ stop, text, tokens });
});

test.each([
  [apiError(429, "Stopped", "enforced_spend_limit_reached"), "ModelError", "spend limit"],
  [apiError(429, "Stopped", "contract_spend_limit_reached"), "ModelError", "spend limit"],
  [apiError(400, "You have reached your specified API usage limits."), "ModelError", "spend limit"],
  [apiError(400, "Your credit balance is too low"), "ModelError", "add credit"],
  [{ status: 402 }, "ModelError", "add credit"],
  [{ status: 404, body: "Not here" }, "ModelError", "ANTHROPIC_BASE_URL"],
  [{ status: 413 }, "ContextOverflow", "Shorten"],
  [apiError(400, "prompt is too long: 9 tokens > 8 maximum"), "ContextOverflow", "9 tokens > 8"],
  [apiError(400, "thinking.type.disabled is not supported"), "UnusableModel", '"thinking"'],
  [apiError(400, "Too slow", "request_body_timeout"), "TransientModelError", "Too slow"],
])("%j is a %s", async (response, name, words) => {
  const { send } = await serve(() => response);
  expect(await failureOf(send(CLAUDE))).toMatchObject({ name, message: expect.stringContaining(words) });
});

test.each([
  [{ "retry-after": "7" }, 7000],
  [{ "retry-after": "7", "retry-after-ms": "6500" }, 6500],
  [{ "retry-after": "Wed, 21 Oct 2015 07:28:00 GMT" }, 0],
  [{ "retry-after": "soon" }, undefined],
  [{}, undefined],
])("a rate limit with %j asks for a wait of %s ms", async (headers, wait) => {
  const { send } = await serve(() => ({ status: 429, headers }));
  expect(await failureOf(send(CLAUDE))).toMatchObject({ retryAfterMs: wait, throttled: true });
});

test.each([
  [undefined, "no Anthropic API key"],
  [" ", "no Anthropic API key"],
  ["sk-ant-secret\nmore", "line break"],
  ["sk-ant-secret", "rejected the API key"],
])("the key %j fails the preflight and a call, and is not shown", async (key, words) => {
  const { send, preflight } = await serve(undefined, { ANTHROPIC_API_KEY: key });
  for (const error of [await failureOf(preflight(CLAUDE)), await failureOf(send(CLAUDE))]) {
    expect(error).toMatchObject({ name: "ModelError", message: expect.stringContaining(words) });
    expect(inspect(error)).not.toContain("secret");
  }
});

test("a key that a server echoes is not shown", async () => {
  const { send, server } = await serve(() => apiError(403, `Denied for ${server.env.ANTHROPIC_API_KEY}.`));
  expect((await failureOf(send(CLAUDE))).message).toContain('"Denied for …."');
});

test("a fetched key is trimmed and kept, and a failed fetch is tried again", async () => {
  const { server } = await serve();
  const outage = new Error("The key store is down");
  const anthropicKey = vi.fn().mockRejectedValueOnce(outage).mockResolvedValue(`${server.env.ANTHROPIC_API_KEY}\n`);
  const models = connectModels({ env: { ...server.env, ANTHROPIC_API_KEY: "other" }, anthropicKey });
  const send = () => models.send(requestOf(CLAUDE), call());
  expect(await failureOf(send())).toBe(outage);
  expect(await Promise.all([send(), send()])).toMatchObject([{ text: "billing" }, { text: "billing" }]);
  expect(anthropicKey).toHaveBeenCalledTimes(2);
});

test("the process's own variables do not reach a request", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("ANTHROPIC_CUSTOM_HEADERS", "Authorization: Bearer other");
  vi.stubEnv("ANTHROPIC_AUTH_TOKEN", "other");
  const { send } = await serve();
  expect((await send(CLAUDE)).text).toBe("billing");
});

test.each(["/", "/v1", "/v1/ "])("ANTHROPIC_BASE_URL may end in %j", async (end) => {
  const { env } = (await serve()).server;
  const models = connectModels({ env: { ...env, ANTHROPIC_BASE_URL: env.ANTHROPIC_BASE_URL + end } });
  expect((await models.send(requestOf(CLAUDE), call())).text).toBe("billing");
});

test.each(["", "http://me:secret@"])("an ANTHROPIC_BASE_URL with %j before its host is invalid", async (start) => {
  const { env } = (await serve()).server;
  const models = connectModels({ env: { ...env, ANTHROPIC_BASE_URL: start + new URL(env.ANTHROPIC_BASE_URL).host } });
  await expect(models.preflight(specOf(CLAUDE), call())).rejects.toThrow(/^ANTHROPIC_BASE_URL is not a plain address/);
});

test.each([
  [{ model: "anthropic/claude-opus-retired", price }, 'retired. Move to "anthropic/claude-opus-5-6"'],
  [{ model: CLAUDE, maxTokens: 128_001 }, "maxTokens of 128000 at most"],
  [{ model: "anthropic/claude-haiku-4-5", contextTokens: 500_000 }, "contextTokens of 200000 at most"],
  [{ model: "anthropic/claude-fable-5-2", price, thinking: false }, 'does not take "thinking: false"'],
])("the preflight rejects %j", async (settings, words) => {
  const { preflight } = await serve();
  const error = await failureOf(preflight(settings));
  expect(error).toBeInstanceOf(UnusableModel);
  expect(error.message).toContain(words);
});

test("the preflight warns of a coming retirement", async () => {
  const { preflight } = await serve();
  const warnings = await preflight({ model: "anthropic/claude-deprecated", price });
  expect(warnings).toEqual([expect.stringContaining("retires on 2027-01-22")]);
});
