import { type CallOptions, type ModelSpec, modelName, TransientModelError } from "./model.ts";

/** Ends a call at its time limit or when the caller's signal aborts, even if the HTTP client ignores the abort. */
export async function withDeadline<T>(
  spec: ModelSpec,
  { signal, timeoutMs: allowedMs }: CallOptions,
  kind: "send" | "preflight",
  work: (options: CallOptions) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const timeoutMs = Math.max(1, Math.ceil(Math.min(allowedMs, spec.timeoutSeconds * 1000)));
  const controller = new AbortController();
  const aborted = new Promise<never>((_resolve, reject) => {
    controller.signal.addEventListener("abort", () => reject(controller.signal.reason));
  });
  const timer = setTimeout(() => {
    const fix =
      kind === "send" ? 'Raise "timeoutSeconds" or lower "concurrency".' : "Check its address and the network.";
    const message = `${modelName(spec)} did not answer within ${timeoutMs / 1000} s. ${fix}`;
    controller.abort(new TransientModelError(message, { maybeBilled: kind === "send" }));
  }, timeoutMs);
  // Listen on a derived signal, so that many calls can share the caller's signal without Node's listener warning.
  const callerSignal = AbortSignal.any([signal]);
  const onCallerAbort = () => controller.abort(signal.reason);
  callerSignal.addEventListener("abort", onCallerAbort);
  try {
    return await Promise.race([aborted, work({ signal: controller.signal, timeoutMs })]);
  } finally {
    clearTimeout(timer);
    callerSignal.removeEventListener("abort", onCallerAbort);
  }
}
