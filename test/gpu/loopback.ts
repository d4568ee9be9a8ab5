import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** Starts a server for one test. The result's `aws` configures an AWS client to use it. */
export async function loopback(answer) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const request = { method: incoming.method, url: incoming.url, body: await text(incoming) };
    requests.push(request);
    await answer(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const address = `127.0.0.1:${server.address().port}`;
  const credentials = { accessKeyId: "dummy", secretAccessKey: "dummy" };
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
  return {
    requests,
    address,
    aws: { endpoint: `http://${address}`, region: "us-east-1", credentials, maxAttempts: 1 },
  };
}
