import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, onTestFinished, test } from "vitest";
import { claudeClient } from "../../src/models/claude/client.ts";
import { TransientModelError } from "../../src/models/model.ts";

test("a download of results that stalls ends at its time limit, even after a garbage collection", async () => {
  setFlagsFromString("--expose-gc");
  const collectGarbage = runInNewContext("gc");
  const server = createServer((_request, response) => {
    response.write(`${JSON.stringify({ custom_id: "first", result: { type: "expired" } })}\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const { batches } = claudeClient({ ANTHROPIC_API_KEY: "dummy", ANTHROPIC_BASE_URL: address });

  async function download() {
    const options = { signal: new AbortController().signal, timeoutMs: 500 };
    for await (const _ of batches.results(undefined, "msgbatch_0", options)) collectGarbage();
  }
  await expect(download()).rejects.toThrow(TransientModelError);
});
