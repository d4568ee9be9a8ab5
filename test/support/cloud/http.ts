import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, request } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { omit } from "es-toolkit";

export interface Request {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface Response {
  status: number;
  headers?: IncomingHttpHeaders;
  body?: Buffer | string;
}

const PER_CONNECTION = ["connection", "keep-alive", "transfer-encoding", "expect"];

/** A loopback server. If `answer` throws or returns nothing, the connection is dropped. */
export async function serve(answer: (request: Request) => Promise<Response | undefined>) {
  const server = createServer(async (incoming, outgoing) => {
    const { method, url, headers } = incoming;
    const response = await buffer(incoming)
      .then((body) => answer({ method, url, headers, body }))
      .catch(() => undefined);
    if (response) outgoing.writeHead(response.status, response.headers).end(response.body);
    else outgoing.destroy();
  });
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    port: (server.address() as AddressInfo).port,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

export async function forward(origin: string, { method, url, headers, body }: Request): Promise<Response> {
  const { host, hostname, port } = new URL(origin);
  const outgoing = request({
    hostname,
    port,
    method,
    path: url,
    agent: false,
    headers: { ...omit(headers, PER_CONNECTION), host, "content-length": body.length },
  }).end(body);
  const [incoming] = await once(outgoing, "response");
  return { status: incoming.statusCode, headers: omit(incoming.headers, PER_CONNECTION), body: await buffer(incoming) };
}
