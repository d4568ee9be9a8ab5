import { stateLambda } from "./state-lambda.ts";

/** The steps that only plan, collect and count. */
export const handler = stateLambda();
