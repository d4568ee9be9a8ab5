import { Duration, Stack } from "aws-cdk-lib";
import { type IVpc, SecurityGroup, type SubnetSelection } from "aws-cdk-lib/aws-ec2";
import { Effect, PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import type { Core } from "../core.ts";
import { acknowledge } from "../nag.ts";

/** The actions that the Lambda service needs to attach a function to a VPC. */
const INTERFACE_ACTIONS = [
  "ec2:CreateNetworkInterface",
  "ec2:DescribeNetworkInterfaces",
  "ec2:DescribeSubnets",
  "ec2:DeleteNetworkInterface",
  "ec2:AssignPrivateIpAddresses",
  "ec2:UnassignPrivateIpAddresses",
];

/** Creates the gateway Lambda. It can reach nothing until the caller adds a rule to its security group. */
export function addGateway(scope: Construct, core: Core, vpc: IVpc, vpcSubnets?: SubnetSelection): LambdaFunction {
  const group = new SecurityGroup(scope, "GatewayGroup", { vpc, allowAllOutbound: false, description: "espo gateway" });
  const gateway = core.handler(scope, "Gateway", {
    file: "gateway",
    // The gateway mostly waits for Ollama, and Lambda bills that time by memory size.
    memorySize: 256,
    timeout: Duration.minutes(15),
    vpc,
    vpcSubnets,
    // A Lambda gets no public IP address in a public subnet, but the gateway does not need one.
    allowPublicSubnet: true,
    securityGroups: [group],
  });
  gateway.addToRolePolicy(new PolicyStatement({ actions: INTERFACE_ACTIONS, resources: ["*"] }));
  // Deny those actions to the function's own code. The Lambda service's calls lack this condition key, so they pass.
  const fromCode = {
    ArnLike: { "lambda:SourceFunctionArn": `arn:${Stack.of(scope).partition}:lambda:*:*:function:*` },
  };
  gateway.addToRolePolicy(
    new PolicyStatement({ effect: Effect.DENY, actions: INTERFACE_ACTIONS, resources: ["*"], conditions: fromCode }),
  );
  acknowledge(
    gateway.role ?? gateway,
    "AwsSolutions-IAM5[Resource::*]",
    "Lambda needs its network interface actions on every resource. The function's own code is denied them.",
  );
  return gateway;
}
