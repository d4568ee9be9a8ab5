import { DescribeExecutionCommand, type SFNClient, StartExecutionCommand } from "@aws-sdk/client-sfn";
import { isErrorNamed } from "../store/aws-errors.ts";
import type { Executions } from "./ports.ts";

/** Implements `Executions` with Step Functions. */
export function awsExecutions(sfn: SFNClient, stateMachineArn: string): Executions {
  return {
    async describe(name) {
      const executionArn = `${stateMachineArn.replace(":stateMachine:", ":execution:")}:${name}`;
      try {
        const { status = "RUNNING", error, cause } = await sfn.send(new DescribeExecutionCommand({ executionArn }));
        return { status, error, cause };
      } catch (error) {
        if (isErrorNamed(error, "ExecutionDoesNotExist")) return undefined;
        throw error;
      }
    },

    async start(name, input) {
      try {
        await sfn.send(new StartExecutionCommand({ stateMachineArn, name, input: JSON.stringify(input) }));
      } catch (error) {
        if (!isErrorNamed(error, "ExecutionAlreadyExists")) throw error;
      }
    },
  };
}
