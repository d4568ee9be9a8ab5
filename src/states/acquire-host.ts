import { acquireGpu, reachOwnHost } from "../gpu/acquire.ts";
import { GpuUnavailable } from "../gpu/host.ts";
import type { StateHandler } from "../run/state-handler.ts";

/** Gets the Ollama host ready. While this returns `more: true`, the workflow waits and then calls it again. */
export const acquireHost: StateHandler = async (run) => {
  const { host, report } = run.ports;
  if (!host) return { more: false };
  if (host.kind === "none") {
    throw new GpuUnavailable(
      "The task uses an ollama/ model, and this stack has no GPU (maxGpus is 0). " +
        "Use Claude, or deploy with maxGpus: 1 or with ollamaHost.",
    );
  }
  const wait = await (host.kind === "own" ? reachOwnHost(run, host.gateway) : acquireGpu(run, host));
  if (!wait) return { more: false };
  report({ type: "phase", phase: wait.phase });
  return { more: true, waitSeconds: wait.seconds };
};
