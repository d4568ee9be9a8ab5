import { nightlyEvent, runNightlyState } from "../src/aws/nightly/index.ts";
import { intakes, runs } from "./cloud-ports.ts";
import { requireEnv, stores } from "./environment.ts";
import { eventHandler, logger } from "./middleware.ts";

export const handler = eventHandler(nightlyEvent, (event) => {
  logger.appendKeys({ handler: event.handler });
  const workers = Number(requireEnv("ESPO_NIGHTLY_WORKERS"));
  return runNightlyState(event, { ...stores(), now: Date.now, runs: runs(), intakes: intakes(), workers });
});
