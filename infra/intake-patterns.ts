import type { EventPattern } from "aws-cdk-lib/aws-events";
import { EARLY_ENDINGS } from "../src/aws/execution-ended.ts";

/** Nothing in the stack writes under tasks/, so no run can start another. */
export const uploadPattern = (bucketName: string): EventPattern => ({
  source: ["aws.s3"],
  detailType: ["Object Created"],
  detail: { bucket: { name: [bucketName] }, object: { key: [{ prefix: "tasks/" }] } },
});

/** `executionPrefix` ends with the machine's name and a colon. A Distributed Map's children have a slash there. */
export const endingPattern = (machineArn: string, executionPrefix: string): EventPattern => ({
  source: ["aws.states"],
  detailType: ["Step Functions Execution Status Change"],
  detail: { stateMachineArn: [machineArn], executionArn: [{ prefix: executionPrefix }], status: [...EARLY_ENDINGS] },
});
