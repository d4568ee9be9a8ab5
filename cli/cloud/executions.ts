import { DescribeExecutionCommand, type DescribeExecutionOutput, StopExecutionCommand } from "@aws-sdk/client-sfn";
import { isErrorNamed } from "../../src/store/aws-errors.ts";
import { STOPPED } from "../backend.ts";
import type { Deployment } from "./connect.ts";

/** An execution is named after the run's attempt id, which intake records just before it starts the execution. */
export const attemptArn = ({ runMachine }: Deployment, attempt: string): string =>
  `${runMachine.replace(":stateMachine:", ":execution:")}:${attempt}`;

/** Returns undefined if the execution is too new to be visible, or older than the 90 days for which AWS keeps it. */
export function findExecution({ sfn }: Deployment, executionArn: string): Promise<DescribeExecutionOutput | undefined> {
  return sfn
    .send(new DescribeExecutionCommand({ executionArn }))
    .catch((error) => (isErrorNamed(error, "ExecutionDoesNotExist") ? undefined : Promise.reject(error)));
}

export async function stopExecution({ sfn }: Deployment, executionArn: string): Promise<void> {
  await sfn.send(new StopExecutionCommand({ executionArn, error: STOPPED.error.name, cause: STOPPED.error.message }));
}
