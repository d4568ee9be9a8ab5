import { expect, test } from "vitest";
import { connectModels } from "../../src/models/connect.ts";
import { ContextOverflow, TransientModelError, UnusableModel } from "../../src/models/model.ts";
import { ollamaUrl } from "../../src/models/ollama/host.ts";
import { call, failureOf, OLLAMA, requestOf, serve } from "./support.ts";

test("a call sets the context, the length and the seed, and forbids cutting the prompt", async () => {
  const { send, server } = await serve();
  await send({ model: OLLAMA, thinking: false }, { sample: 42 });
  expect(server.requests[0].body).toMatchObject({ stream: false, truncate: false, shift: false, think: false });
  expect(server.requests[0].body.options).toEqual({ num_ctx: 8192, num_predict: 1024, temperature: 0, seed: 42 });
});

test("a schema keeps its bounds, except lengths that would crash Ollama", async () => {
  const { send, server } = await serve();
  const rows = { type: "array", minItems: 3, maxItems: 7, items: { type: "integer", minimum: 1, maximum: 90_000 } };
  const name = { type: "string", maxLength: 1000 };
  await send(OLLAMA, { schema: { properties: { rows, name, maxLength: { type: "string", maxLength: 20_000 } } } });
  expect(server.requests[0].schema).toEqual({ properties: { rows, name, maxLength: { type: "string" } } });
});

test("a row longer than the context is an error that names the setting", async () => {
  const { send } = await serve();
  const error = await failureOf(send(OLLAMA, { messages: [{ role: "user", content: "word ".repeat(9000) }] }));
  expect(error).toBeInstanceOf(ContextOverflow);
  expect(error.message).toMatch(/8192 tokens.*"contextTokens"/);
});

const overflow = { code: 400, message: "request (9000 tokens) exceeds the available context size (8192 tokens)" };

test.each([
  [400, overflow, "ContextOverflow"],
  [400, JSON.stringify({ error: overflow }), "ContextOverflow"],
  [500, "model requires more system memory (9 GiB) than is available (4 GiB)", "ModelError"],
  [500, "model runner has unexpectedly stopped", "TransientModelError"],
  [400, '"gemma3:12b" does not support thinking', "UnusableModel"],
])("%i with %j is a %s", async (status, error, name) => {
  const { send } = await serve(() => ({ status, body: { error } }));
  expect((await failureOf(send(OLLAMA))).name).toBe(name);
});

test.each(["!", " the", "\n", "哈", "🙂", "ab \n"])("a model stopped for repeating %j is cut off", async (token) => {
  const text = `billing${token.repeat(31)}`;
  const { send } = await serve(() => ({ fault: "not-done", text }));
  expect(await send(OLLAMA)).toMatchObject({ text, stop: "cut-off" });
});

test("a loop is cut off when it is in the thinking, or reported as an error", async () => {
  const script = [
    { status: 200, body: { message: { content: "", thinking: " hm".repeat(31) }, done: false } },
    { status: 500, body: { error: "prediction aborted, token repeat limit reached" } },
  ];
  const { send } = await serve(() => script.shift());
  expect(await send(OLLAMA)).toMatchObject({ text: "", stop: "cut-off" });
  expect(await send(OLLAMA)).toMatchObject({ text: "", stop: "cut-off" });
});

test.each([
  { fault: "not-done", text: "" },
  { fault: "not-done", text: "Wait..." },
  { fault: "not-done", text: `${"-".repeat(40)} and then` },
  { text: "", stop: "load" },
])("the unfinished reply %j is a transient failure", async (response) => {
  const { send } = await serve(() => response);
  expect(await failureOf(send(OLLAMA))).toBeInstanceOf(TransientModelError);
});

test("thinking stays out of the text, and the preflight warns that it counts toward maxTokens", async () => {
  const { send, preflight } = await serve();
  expect((await send("ollama/thinker")).text).toBe("billing");
  expect(await preflight("ollama/thinker")).toEqual([expect.stringContaining("counts toward maxTokens (1024)")]);
  expect(await preflight({ model: "ollama/thinker", thinking: true })).toEqual([]);
});

test.each([
  [{ model: OLLAMA, contextTokens: 131_073 }, 'Set "contextTokens" to 131072 or less'],
  [{ model: OLLAMA, thinking: "low" }, "cannot think"],
  ["ollama/embedder", "cannot write text"],
  ["ollama/remote-copy", "neither local nor free"],
])("the preflight rejects %j", async (settings, words) => {
  const { preflight } = await serve();
  const error = await failureOf(preflight(settings));
  expect(error).toBeInstanceOf(UnusableModel);
  expect(error.message).toContain(words);
});

test("the preflight says how to start a server that is not running", async () => {
  const { preflight, server } = await serve();
  await server.close();
  const error = await failureOf(preflight(OLLAMA));
  expect(error).toMatchObject({ name: "ModelError", message: expect.stringContaining('"ollama serve"') });
  expect(error.message).toContain(server.env.OLLAMA_HOST);
});

test("another transport carries the request, and OLLAMA_HOST is not read", async () => {
  const { server } = await serve();
  const ollamaFetch = async (path, init) => {
    const response = await fetch(`http://${server.env.OLLAMA_HOST}${path}`, init);
    return { status: response.status, body: await response.text() };
  };
  const models = connectModels({ env: { OLLAMA_HOST: "not an address" }, ollamaFetch });
  expect((await models.send(requestOf(OLLAMA), call())).text).toBe("billing");
});

test("a transport's own error is passed on, and a transport that ignores the signal still times out", async () => {
  const throttled = new TransientModelError("Throttled", { maybeBilled: false });
  const send = (ollamaFetch, options) => connectModels({ env: {}, ollamaFetch }).send(requestOf(OLLAMA), call(options));
  expect(await failureOf(send(() => Promise.reject(throttled), {}))).toBe(throttled);
  await expect(send(() => new Promise(() => {}), { timeoutMs: 10 })).rejects.toThrow("did not answer within 0.01 s");
});

test.each([
  [undefined, "http://127.0.0.1:11434"],
  [" ", "http://127.0.0.1:11434"],
  [":8080", "http://127.0.0.1:8080"],
  ["0.0.0.0", "http://127.0.0.1:11434"],
  ["[::]:8080", "http://[::1]:8080"],
  ["::1", "http://[::1]:11434"],
  ["[::1]", "http://[::1]:11434"],
  ["gpu.example", "http://gpu.example:11434"],
  ["gpu.example:", "http://gpu.example:11434"],
  [' "gpu.example:8080" ', "http://gpu.example:8080"],
  ["gpu.example/ollama/", "http://gpu.example:11434/ollama"],
  ["http://gpu.example", "http://gpu.example"],
  ["HTTPS://gpu.example/", "https://gpu.example"],
  ["https://gpu.example:8443/a/b", "https://gpu.example:8443/a/b"],
])("OLLAMA_HOST=%j is read as %s", (written, url) => {
  expect(ollamaUrl(written)).toBe(url);
});

test.each(["gpu.example:99999", "gpu.example:port", "ftp://gpu.example", "http://me:secret@gpu.example", "a b"])(
  "OLLAMA_HOST=%j is invalid",
  (written) => {
    expect(() => ollamaUrl(written)).toThrow(/^OLLAMA_HOST is not a plain address/);
  },
);
