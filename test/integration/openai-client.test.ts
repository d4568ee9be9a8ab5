import { expect, onTestFinished, test } from "vitest";
import { connectModels } from "../../src/models/connect.ts";
import { call, failureOf, requestOf, specOf } from "../models/support.ts";
import { startOllama } from "../support/ollama.ts";

test("openai/ works against Ollama's compatible endpoint, and rejects a request that Ollama would cut", async () => {
  const ollama = await startOllama();
  const api = (method, path, body) =>
    fetch(`http://${ollama.env.OLLAMA_HOST}/api/${path}`, {
      method,
      body: JSON.stringify({ model: "tight", ...body }),
    });
  onTestFinished(() => api("DELETE", "delete", {}).finally(ollama.stop));
  // The compatible endpoint takes no options, so create a model with a small context.
  const parameters = { num_ctx: 128 };
  await api("POST", "create", { from: ollama.model.replace("ollama/", ""), parameters, stream: false });
  const models = connectModels({ env: { OPENAI_BASE_URL: `http://${ollama.env.OLLAMA_HOST}` } });
  const model = { model: "openai/tight", price: { input: 0, output: 0 }, maxTokens: 64 };
  const ask = (content, settings = {}, changes = {}) =>
    models.send(
      requestOf(
        { ...model, ...settings },
        { system: "Answer briefly.", messages: [{ role: "user", content }], ...changes },
      ),
      call(),
    );

  expect(await models.preflight(specOf(model), call())).toEqual([]);
  expect(await ask("What is the capital of France?")).toMatchObject({
    text: expect.stringContaining("Paris"),
    stop: "complete",
  });
  expect(await ask("Tell a long story.", { maxTokens: 3 })).toMatchObject({ stop: "cut-off", tokens: { output: 3 } });

  const schema = {
    type: "object",
    properties: { team: { enum: ["zebra"] } },
    required: ["team"],
    additionalProperties: false,
  };
  expect(JSON.parse((await ask("Name a team as JSON.", {}, { schema })).text)).toEqual({ team: "zebra" });
  expect(await failureOf(ask("Hello", { model: "openai/absent" }))).toMatchObject({ name: "UnusableModel" });

  // This text has no spaces, so only the context size that Ollama reports can reveal the cut.
  const long = "1234567890".repeat(15);
  const longHistory = [long, "Yes.", "Go on."].map((content, index) => ({
    role: index === 1 ? "assistant" : "user",
    content,
  }));
  for (const changes of [{}, { messages: longHistory }]) {
    const error = await failureOf(ask(long, { maxTokens: 1 }, changes));
    expect(error).toMatchObject({ name: "ContextOverflow", message: expect.stringContaining("128 tokens of context") });
  }
});
