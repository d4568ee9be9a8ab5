import { DescribeExecutionCommand, type DescribeExecutionOutput, StopExecutionCommand } from "@aws-sdk/client-sfn";
import { isNamed } from "../../src/store/aws-errors.ts";
import { STOPPED } from "../backend.ts";
import type { Deployment } from "./connect.ts";

/** An execution's name is its run's attempt, which intake records just before it starts the execution. */
export const attemptArn = ({ runMachine }: Deployment, attempt: string): string =>
  `${runMachine.replace(":stateMachine:", ":execution:")}:${attempt}`;

/** Undefined for one that is too new to be seen yet, or older than the 90 days that AWS keeps them. */
export function findExecution({ sfn }: Deployment, executionArn: string): Promise<DescribeExecutionOutput | undefined> {
  return sfn
    .send(new DescribeExecutionCommand({ executionArn }))
    .catch((error) => (isNamed(error, "ExecutionDoesNotExist") ? undefined : Promise.reject(error)));
}

export async function stopExecution({ sfn }: Deployment, executionArn: string): Promise<void> {
  await sfn.send(new StopExecutionCommand({ executionArn, error: STOPPED.error.name, cause: STOPPED.error.message }));
}
