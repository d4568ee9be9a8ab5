import { hostFor } from "./gpu-port.ts";
import { stepHandler } from "./state-lambda.ts";

/** The steps that launch and terminate a run's GPU. */
export const handler = stepHandler(({ state }) => ({ host: hostFor(state.runId) }));
