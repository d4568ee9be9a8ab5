/** Builds state machine ARNs and IAM statements from names, which avoids a dependency cycle with their functions. */
import { ArnFormat, Stack } from "aws-cdk-lib";
import { PolicyStatement, type PolicyStatementProps } from "aws-cdk-lib/aws-iam";
import type { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import type { Core } from "./core.ts";

type Workflow = "espo" | "intake";

export function allow(lambda: LambdaFunction, ...statements: PolicyStatementProps[]): void {
  for (const statement of statements) lambda.addToRolePolicy(new PolicyStatement(statement));
}

export function stateMachineAccess(scope: Construct, { stateMachineName }: Core) {
  const arn = (resource: string, resourceName: string) =>
    Stack.of(scope).formatArn({ service: "states", resource, resourceName, arnFormat: ArnFormat.COLON_RESOURCE_NAME });
  const machineArn = (workflow: Workflow) => arn("stateMachine", stateMachineName(workflow));
  const executionArn = (workflow: Workflow, name: string) => arn("execution", `${stateMachineName(workflow)}:${name}`);
  return {
    executionArn,
    environment: { ESPO_RUN_MACHINE: machineArn("espo"), ESPO_INTAKE_MACHINE: machineArn("intake") },
    describe: (workflow: Workflow) => ({
      actions: ["states:DescribeExecution"],
      resources: [executionArn(workflow, "*")],
    }),
    start: (workflow: Workflow) => ({ actions: ["states:StartExecution"], resources: [machineArn(workflow)] }),
  };
}
