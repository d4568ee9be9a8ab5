/** One Lambda execution environment, in a worker thread. It takes one invocation at a time, as Lambda's do. */
import { Socket } from "node:net";
import { parentPort, workerData } from "node:worker_threads";

const { url, exportName, networkPort, context } = workerData;

// No connection leaves this machine: any address other than loopback is redirected to the simulated network.
const connect = Socket.prototype.connect;
Socket.prototype.connect = function (...args) {
  const [options, listener] = Array.isArray(args[0]) ? args[0] : args;
  if (typeof options !== "object") throw new Error("The sandbox cannot tell where this connection leads.");
  if (options.host === "127.0.0.1") return connect.apply(this, args);
  return connect.call(this, { ...options, host: "127.0.0.1", port: networkPort }, listener ?? undefined);
};

const clock = new BigInt64Array(workerData.clock);
const RealDate = Date;
const now = () => RealDate.now() + Number(Atomics.load(clock, 0));
globalThis.Date = class extends RealDate {
  constructor(...args) {
    super(...(args.length > 0 ? args : [now()]));
  }
  static now = now;
  static [Symbol.hasInstance] = (value) => value instanceof RealDate;
};

const loaded = import(url);

parentPort.on("message", async ({ payload, awsRequestId, deadline }) => {
  try {
    const handler = (await loaded)[exportName];
    const getRemainingTimeInMillis = () => deadline - RealDate.now();
    const result = await handler(JSON.parse(payload || "{}"), { ...context, awsRequestId, getRemainingTimeInMillis });
    parentPort.postMessage({ body: JSON.stringify(result ?? null) });
  } catch (error) {
    const { name = typeof error, message = String(error), stack = "" } = error ?? {};
    const body = JSON.stringify({ errorType: name, errorMessage: message, trace: stack.split("\n") });
    // Lambda's runtime logs whatever a handler throws, with its own fields.
    console.error(`Invoke Error ${JSON.stringify({ errorType: name, errorMessage: message, ...error, stack })}`);
    parentPort.postMessage({ body, failed: true });
  }
});
