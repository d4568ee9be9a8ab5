/** The EventBridge patterns for uploads, and for executions that end early. */
import type { EventPattern } from "aws-cdk-lib/aws-events";
import { EARLY_ENDINGS } from "../src/aws/execution-ended.ts";

/** The stack never writes under tasks/, so a run cannot trigger another run. */
export const uploadPattern = (bucketName: string): EventPattern => ({
  source: ["aws.s3"],
  detailType: ["Object Created"],
  detail: { bucket: { name: [bucketName] }, object: { key: [{ prefix: "tasks/" }] } },
});

/**
 * Matches run executions that end early. `executionPrefix` ends with the machine's name and ":". That excludes a
 * Distributed Map's children, whose ARNs have "/" after the name.
 */
export const endingPattern = (machineArn: string, executionPrefix: string): EventPattern => ({
  source: ["aws.states"],
  detailType: ["Step Functions Execution Status Change"],
  detail: { stateMachineArn: [machineArn], executionArn: [{ prefix: executionPrefix }], status: [...EARLY_ENDINGS] },
});
