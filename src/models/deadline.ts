import { type CallOptions, type ModelSpec, modelName, TransientModelError } from "./model.ts";

/** Ends a call at its time limit or at the caller's signal, even if the transport ignores the abort. */
export async function withDeadline<T>(
  spec: ModelSpec,
  { signal, timeoutMs: allowedMs }: CallOptions,
  kind: "send" | "preflight",
  work: (options: CallOptions) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const timeoutMs = Math.max(1, Math.ceil(Math.min(allowedMs, spec.timeoutSeconds * 1000)));
  const call = new AbortController();
  const ended = new Promise<never>((_resolve, reject) => {
    call.signal.addEventListener("abort", () => reject(call.signal.reason));
  });
  const timer = setTimeout(() => {
    const fix =
      kind === "send" ? 'Raise "timeoutSeconds" or lower "concurrency".' : "Check its address and the network.";
    const message = `${modelName(spec)} did not answer within ${timeoutMs / 1000} s. ${fix}`;
    call.abort(new TransientModelError(message, { maybeBilled: kind === "send" }));
  }, timeoutMs);
  // A signal derived from the caller's, so that any number of calls can share it without a listener warning.
  const stop = AbortSignal.any([signal]);
  const onStop = () => call.abort(signal.reason);
  stop.addEventListener("abort", onStop);
  try {
    return await Promise.race([ended, work({ signal: call.signal, timeoutMs })]);
  } finally {
    clearTimeout(timer);
    stop.removeEventListener("abort", onStop);
  }
}
