import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { connectModels } from "../../src/models/connect.ts";
import { fetchWithoutTimeout, networkFailure } from "../../src/models/network.ts";
import { CLAUDE, call, failureOf, requestOf } from "./support.ts";

async function listen(respond, port = 0) {
  const server = createServer(respond);
  await once(server.listen(port, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test("a POST returns the status, the headers and the text", async () => {
  const url = await listen(async (request, response) => {
    const sent = await text(request);
    response.writeHead(429, { "retry-after": "2" }).end(`${request.headers.accept} ${sent}`);
  });
  const response = await fetchWithoutTimeout(url, {
    method: "POST",
    body: "¿你好?",
    headers: { accept: "text/plain" },
  });
  expect([response.status, response.headers.get("retry-after")]).toEqual([429, "2"]);
  expect(await response.text()).toBe("text/plain ¿你好?");
});

test("a GET to a port that fetch blocks counts as never sent", async () => {
  const listenOn = (port) => listen((_request, response) => response.end(), port);
  // fetch blocks all of these ports. Another program may be using some of them.
  const url = await Promise.any([6566, 6679, 10_080].map(listenOn));
  expect(networkFailure(await failureOf(fetchWithoutTimeout(url)))).toEqual({ code: "BAD_PORT", maybeSent: false });
});

test.each([
  [CLAUDE, "ANTHROPIC_BASE_URL"],
  ["bedrock/global.anthropic.claude-haiku-5-5", "ANTHROPIC_BEDROCK_BASE_URL"],
])("a redirected call to %s is sent once, and only to %s", async (model, variable) => {
  const reached = [];
  const elsewhere = await listen((_request, response) => {
    reached.push("elsewhere");
    response.end();
  });
  const configured = await listen((_request, response) => {
    reached.push("configured");
    response.writeHead(307, { location: elsewhere }).end();
  });
  const aws = { AWS_REGION: "us-east-1", AWS_ACCESS_KEY_ID: "id", AWS_SECRET_ACCESS_KEY: "secret" };
  const models = connectModels({ env: { ...aws, ANTHROPIC_API_KEY: "dummy", [variable]: configured } });
  const error = await models.send(requestOf(model), call()).catch((error) => error);
  expect(reached).toEqual(["configured"]);
  expect(error.message).toContain(`redirected the call (307). Set ${variable}`);
});
