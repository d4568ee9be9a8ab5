/** Builds the EventBridge events that moto does not send, in their documented shapes, and matches them with rules. */
import { randomUUID } from "node:crypto";
import { ACCOUNT, REGION, type Resource } from "./stack.ts";

export const awsEvent = (source: string, type: string, resources: string[], detail: object) => ({
  version: "0",
  id: randomUUID(),
  "detail-type": type,
  source,
  account: ACCOUNT,
  time: new Date().toISOString().replace(/\.\d+/, ""),
  region: REGION,
  resources,
  detail,
});

export const objectCreated = (bucket: string, key: string, { size, ETag, VersionId }) =>
  awsEvent("aws.s3", "Object Created", [`arn:aws:s3:::${bucket}`], {
    version: "0",
    bucket: { name: bucket },
    object: { key, size, etag: JSON.parse(ETag), "version-id": VersionId, sequencer: Date.now().toString(16) },
    "request-id": "N4N7GDK58NMKJ12R",
    requester: ACCOUNT,
    "source-ip-address": "127.0.0.1",
    reason: "PutObject",
  });

/** Builds the event from DescribeExecution's response. Absent fields become null. */
export function statusChange({ executionArn, stateMachineArn, name, startDate, input, ...ending }, status: string) {
  const { stopDate, output = null, error = null, cause = null } = status === "RUNNING" ? {} : ending;
  return awsEvent("aws.states", "Step Functions Execution Status Change", [executionArn], {
    executionArn,
    stateMachineArn,
    name,
    status,
    startDate: startDate.getTime(),
    stopDate: stopDate?.getTime() ?? null,
    input,
    inputDetails: { included: true },
    output,
    outputDetails: output === null ? null : { included: true },
    error,
    cause,
  });
}

export const globOf = (pattern: string) =>
  new RegExp(
    `^${pattern
      .replace(/[.+^${}()|[\]\\]/g, "\\$&")
      .replaceAll("*", ".*")
      .replaceAll("?", ".")}$`,
    "s",
  );

function matchesValue(test, value): boolean {
  if (typeof test !== "object" || test === null) return test === value;
  if ("exists" in test) return test.exists === (value !== undefined);
  if ("anything-but" in test) return value !== undefined && !matches([test["anything-but"]].flat(), value);
  if (typeof test.prefix === "string") return typeof value === "string" && value.startsWith(test.prefix);
  if (typeof test.suffix === "string") return typeof value === "string" && value.endsWith(test.suffix);
  if ("wildcard" in test) return typeof value === "string" && globOf(test.wildcard).test(value);
  throw new Error(`The harness does not know the event pattern ${JSON.stringify(test)}.`);
}

export function matches(pattern, value): boolean {
  if (Array.isArray(pattern)) return pattern.some((test) => [value].flat().some((one) => matchesValue(test, one)));
  return Object.entries(pattern).every(([key, inner]) => matches(inner, value?.[key]));
}

/** Returns each target of the rule, with the input that it receives. */
export function deliveriesOf({ properties }: Resource, event: object) {
  if (properties.State === "DISABLED") return [];
  return (properties.Targets as Record<string, string>[]).map(({ Arn, RoleArn, Input, ...rest }) => {
    if (rest.InputPath || rest.InputTransformer) throw new Error("The harness does not transform a target's input.");
    return { arn: Arn, roleArn: RoleArn, input: Input ?? JSON.stringify(event) };
  });
}
