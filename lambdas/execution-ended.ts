import { executionEnded, statusEvent } from "../src/aws/execution-ended.ts";
import { invokeCancelBatch } from "./cancel-batch.ts";
import { cloudPorts } from "./cloud-ports.ts";
import { eventHandler, logger } from "./middleware.ts";

export const handler = eventHandler(statusEvent, async (event) => {
  logger.appendKeys({ executionArn: event.detail.executionArn, status: event.detail.status });
  await executionEnded({ ...cloudPorts(), cancelBatch: invokeCancelBatch }, event);
});
