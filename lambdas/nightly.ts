import { nightlyEvent, runNightlyStep } from "../src/aws/nightly/index.ts";
import { intakes, runs } from "./cloud-ports.ts";
import { setting, stores } from "./environment.ts";
import { eventHandler, logger } from "./middleware.ts";

export const handler = eventHandler(nightlyEvent, (event) => {
  logger.appendKeys({ step: event.step });
  const lanes = Number(setting("ESPO_NIGHTLY_LANES"));
  return runNightlyStep(event, { ...stores(), now: Date.now, runs: runs(), intakes: intakes(), lanes });
});
