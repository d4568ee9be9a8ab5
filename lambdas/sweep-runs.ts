import { z } from "zod";
import { sweepRuns } from "../src/aws/sweep.ts";
import { invokeCancelBatch } from "./cancel-batch.ts";
import { cloudPorts, intakes } from "./cloud-ports.ts";
import { eventHandler } from "./middleware.ts";

export const handler = eventHandler(z.unknown(), () =>
  sweepRuns({ ...cloudPorts(), intakes: intakes(), cancelBatch: invokeCancelBatch }),
);
