import { cloudLifecycle } from "../src/aws/lifecycle.ts";
import { cloudPorts } from "./cloud-ports.ts";
import { stateLambda } from "./state-lambda.ts";

/** The steps that begin and end a run. */
export const handler = stateLambda(() => ({ lifecycle: cloudLifecycle(cloudPorts()) }));
