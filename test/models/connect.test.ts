import { inspect } from "node:util";
import { describe, expect, test } from "vitest";
import { connectModels } from "../../src/models/connect.ts";
import { ModelError, TransientModelError, UnusableModel } from "../../src/models/model.ts";
import {
  BEDROCK,
  CLAUDE,
  call,
  failureOf,
  OLLAMA,
  openAi,
  requestOf,
  SYSTEM,
  serve,
  specOf,
  TICKET,
} from "./support.ts";

describe.each([{ model: CLAUDE }, { model: OLLAMA }, { model: BEDROCK }, openAi()])("$model", (model) => {
  test("sends the caller's messages untouched, and returns the text with the billed tokens", async () => {
    const { send, server } = await serve(() => " billing\n");
    const messages = [
      { role: "user", content: "Hi  " },
      { role: "assistant", content: "こんにちは" },
      { role: "user", content: '{{text}} "é" 🙂' },
    ];
    const reply = await send(model, { messages });
    expect(server.requests).toMatchObject([{ system: SYSTEM, messages }]);
    expect(reply).toMatchObject({ text: " billing\n", stop: "complete", tokens: server.requests[0].tokens });
  });

  test("leaves out an empty system prompt", async () => {
    const { send, server } = await serve();
    await send(model, { system: "" });
    expect(server.requests[0].system).toBeUndefined();
  });

  test("reports a reply that reached maxTokens as cut off", async () => {
    const { send } = await serve(() => "abcdefghijklmnop");
    expect(await send({ ...model, maxTokens: 2 })).toMatchObject({ text: "abcdefgh", stop: "cut-off" });
  });

  test.each([
    [{ status: 408 }, false],
    [{ status: 429 }, false],
    [{ status: 500 }, false],
    [{ status: 503 }, false],
    [{ status: 529 }, false],
    [{ status: 502, body: "<html>Bad gateway</html>" }, true],
    [{ status: 504 }, true],
    [{ fault: "reset" }, true],
    [{ fault: "error-in-200" }, true],
    [{ fault: "not-done", text: "The team is" }, true],
    [{ status: 200, body: "" }, true],
    [{ status: 200, body: "null" }, true],
    [{ status: 200, body: '{"content":[{"type":"te' }, true],
    [{ status: 200, body: "<html>Sign in</html>", headers: { "content-type": "text/html" } }, true],
    [{ status: 200, body: { content: [{ type: "text", text: "a" }], stop_reason: "end_turn" } }, true],
    [{ status: 200, body: { message: { content: "a" }, done: true, done_reason: "stop" } }, true],
  ])("%j is transient, is sent once, and does not affect the next call", async (fault, maybeBilled) => {
    const script = [fault, "billing"];
    const { send, server } = await serve(() => script.shift());
    const error = await failureOf(send(model));
    expect(error).toBeInstanceOf(TransientModelError);
    expect(error.maybeBilled).toBe(maybeBilled);
    expect(server.requests).toHaveLength(1);
    expect(await send(model)).toMatchObject({ text: "billing", stop: "complete" });
  });

  test.each([400, 401, 403, 404, 422])("%i is fatal", async (status) => {
    const { send } = await serve(() => ({ status }));
    expect(await failureOf(send(model))).toBeInstanceOf(ModelError);
  });

  test("a missing model is unusable, in the preflight and in a call", async () => {
    const { models } = await serve();
    const spec = { ...specOf(model), model: "missing-1" };
    const preflight = () => models.preflight(spec, call());
    const send = () => models.send(requestOf(model, { spec }), call());
    // A compatible server may serve names that it does not list.
    for (const useModel of spec.provider === "openai" ? [send] : [preflight, send]) {
      const error = await failureOf(useModel());
      expect(error).toBeInstanceOf(UnusableModel);
      expect(error.message).toContain(model.model === OLLAMA ? "ollama pull missing-1" : 'no model "missing-1"');
    }
  });

  test("a preflight that passes gives no warning and calls no model", async () => {
    const { preflight, server } = await serve();
    expect(await preflight(model)).toEqual([]);
    expect(server.requests).toEqual([]);
  });

  test("a connection to a stopped server is transient and was not billed", async () => {
    const { send, server } = await serve();
    await server.close();
    const error = await failureOf(send(model));
    expect(error).toMatchObject({ name: "TransientModelError", maybeBilled: false });
    expect(error.message).toContain("ECONNREFUSED");
  });

  test.each([
    [{}, { timeoutMs: 50.5 }],
    [{ timeoutSeconds: 0.05 }, {}],
  ])("a call past the earlier of its two time limits may have been billed (%j, %j)", async (settings, options) => {
    const { models } = await serve(() => ({ fault: "hang" }));
    const error = await failureOf(models.send(requestOf({ ...model, ...settings }), call(options)));
    expect(error).toMatchObject({ name: "TransientModelError", maybeBilled: true });
    expect(error.message).toContain("timeoutSeconds");
  });

  test("an abort rethrows the caller's reason, and nothing is sent after it", async () => {
    const stop = new AbortController();
    const reason = new Error("Ctrl-C");
    const { models, server } = await serve(() => {
      stop.abort(reason);
      return { fault: "hang" };
    });
    const options = call({ signal: stop.signal });
    expect(await failureOf(models.send(requestOf(model), options))).toBe(reason);
    expect(await failureOf(models.send(requestOf(model), options))).toBe(reason);
    expect(await failureOf(models.preflight(specOf(model), options))).toBe(reason);
    expect(server.requests).toHaveLength(1);
  });

  test("calls run in parallel", async () => {
    const waiting = [];
    const { send, server } = await serve(
      () =>
        new Promise((resolve) => {
          if (waiting.push(resolve) === 20) for (const answer of waiting) answer("billing");
        }),
    );
    await Promise.all(Array.from({ length: 20 }, (_, sample) => send(model, { sample })));
    expect(server.maxInFlight).toBe(20);
  });

  test.each([200, 400, 500])("an error that echoes the request (%i) repeats none of it", async (status) => {
    const message = `\u001b[2Jbad input near '${TICKET.slice(0, 26)}' and '${TICKET.slice(-15)}'`;
    const { send } = await serve(() => ({ status, body: { error: model.model === OLLAMA ? message : { message } } }));
    const shown = inspect(await failureOf(send(model)), { depth: 10 });
    for (const secret of ["4242", "example.com", "\u001b"]) expect(shown).not.toContain(secret);
    if (status !== 200) expect(shown).toContain("bad input near");
  });
});

test("one provider's bad variables do not affect another provider", async () => {
  const { server } = await serve();
  const onlyOllama = connectModels({ env: { OLLAMA_HOST: server.env.OLLAMA_HOST, ANTHROPIC_BASE_URL: "?" } });
  const onlyClaude = connectModels({ env: { ...server.env, OLLAMA_HOST: "a b" } });
  expect((await onlyOllama.send(requestOf(OLLAMA), call())).text).toBe("billing");
  expect((await onlyClaude.send(requestOf(CLAUDE), call())).text).toBe("billing");
});
