/** Finds a deployment from its stack's name, with the user's usual AWS settings. */
import { CloudFormationClient, DescribeStacksCommand } from "@aws-sdk/client-cloudformation";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { S3Client } from "@aws-sdk/client-s3";
import { SFNClient } from "@aws-sdk/client-sfn";
import { awsStores } from "../../src/store/aws.ts";
import { isNamed } from "../../src/store/aws-errors.ts";
import type { Stores } from "../../src/store/ports.ts";
import type { BackendOptions } from "../backend.ts";
import { oneLine } from "../terminal.ts";
import { type Account, explain, noRegion, noStack, notEspo, shellWord } from "./aws-problems.ts";

const DEFAULT_STACK = "Espo";

/** The socket's limit is on silence, so a slow upload may take as long as it needs. */
const TIMEOUTS = { connectionTimeout: 10_000, socketTimeout: 30_000 };

export interface Deployment {
  stack: string;
  region: string;
  /** What points another command at this stack, each flag after a space. */
  flags: string;
  bucket: string;
  runMachine: string;
  intakeMachine: string;
  stores: Stores;
  sfn: SFNClient;
  s3: S3Client;
  close(): void;
}

/** So that every caller, the stores included, gets errors that name their fix. */
function explaining<Client extends { middlewareStack: unknown }>(client: Client, account: Account): Client {
  (client.middlewareStack as SFNClient["middlewareStack"]).add(
    (next, { commandName = "" }) =>
      (request) =>
        next(request).catch((error) => Promise.reject(explain(error, account, commandName.replace(/Command$/, "")))),
    { step: "initialize", priority: "high" },
  );
  return client;
}

async function readOutputs(cloudFormation: CloudFormationClient, account: Account) {
  const { Stacks: [stack] = [] } = await cloudFormation
    .send(new DescribeStacksCommand({ StackName: account.stack }))
    // CloudFormation has no error of its own for a missing stack.
    .catch((error) => Promise.reject(isNamed(error, "ValidationError") ? noStack(account) : error));
  if (!stack) throw noStack(account);
  const output = (name: string) => {
    const value = stack.Outputs?.find(({ OutputKey }) => OutputKey === `Espo${name}`)?.OutputValue;
    if (!value) throw notEspo(account, stack.StackStatus);
    return value;
  };
  return {
    stack: stack.StackName ?? account.stack,
    bucket: output("BucketName"),
    table: output("TableName"),
    runMachine: output("RunMachineArn"),
    intakeMachine: output("IntakeMachineArn"),
  };
}

function flagsOf(options: BackendOptions): string {
  const given = (["stack", "profile", "region"] as const).flatMap((name) =>
    options[name] ? [` --${name} ${shellWord(options[name])}`] : [],
  );
  return ` --cloud${given.join("")}`;
}

export async function connect(options: BackendOptions): Promise<Deployment> {
  const { env } = process;
  env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
  const settings = {
    profile: options.profile || undefined,
    // The AWS CLI and CDK read AWS_DEFAULT_REGION, and the SDK does not.
    region: options.region || env.AWS_REGION || env.AWS_DEFAULT_REGION || undefined,
    requestHandler: TIMEOUTS,
  };
  const profile = settings.profile ?? (env.AWS_PROFILE || undefined);
  const cloudFormation = new CloudFormationClient(settings);
  try {
    const region = await cloudFormation.config.region().catch((error: Error) => {
      throw error.message === "Region is missing" ? noRegion(profile) : error;
    });
    const account = { stack: options.stack || env.ESPO_STACK || DEFAULT_STACK, profile, region: oneLine(region) };
    const { table, ...outputs } = await readOutputs(explaining(cloudFormation, account), account);

    // One sign-in serves all: a credential process may ask for a password each time that it runs.
    const shared = { ...settings, region, credentials: cloudFormation.config.credentials };
    const s3 = explaining(new S3Client(shared), account);
    const sfn = explaining(new SFNClient(shared), account);
    const dynamo = explaining(new DynamoDBClient(shared), account);
    const close = () => {
      for (const client of [cloudFormation, s3, sfn, dynamo]) client.destroy();
    };
    const stores = awsStores({ dynamo, s3, table, bucket: outputs.bucket });
    return { ...outputs, region, flags: flagsOf(options), stores, sfn, s3, close };
  } catch (error) {
    cloudFormation.destroy();
    throw error;
  }
}
