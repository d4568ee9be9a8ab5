/** What a user does with a deployment, and what they can see of it. */
import { ListObjectsV2Command, PutObjectCommand } from "@aws-sdk/client-s3";
import { DescribeExecutionCommand, ListExecutionsCommand } from "@aws-sdk/client-sfn";
import { SubscribeCommand } from "@aws-sdk/client-sns";
import { PutParameterCommand } from "@aws-sdk/client-ssm";
import { awsStores } from "../../../src/store/aws.ts";
import { objectCreated } from "./events.ts";
import { listInstances } from "./network.ts";

export async function userOf({ stack, clients, bus, listen }) {
  const { s3, sfn, sns, ssm, dynamo, ec2 } = clients;
  const bucket = stack.output("BucketName");
  const stores = awsStores({ dynamo, s3, bucket, table: stack.output("TableName") });
  const parameter = stack.functions.map(({ environment }) => environment.ESPO_API_KEY_PARAMETER).find(Boolean);

  const notices = [];
  const port = await listen(async ({ body }) => {
    const { Subject, Message } = JSON.parse(body);
    notices.push({ subject: Subject, ...JSON.parse(Message) });
    return { status: 200 };
  });
  await sns.send(
    new SubscribeCommand({
      TopicArn: stack.output("TopicArn"),
      Protocol: "http",
      Endpoint: `http://127.0.0.1:${port}`,
    }),
  );

  /** Writes the files, and returns the events that S3 would send for them. */
  async function put(prefix: string, files: Record<string, string>) {
    const events = [];
    for (const [name, Body] of Object.entries(files)) {
      const stored = await s3.send(new PutObjectCommand({ Bucket: bucket, Key: prefix + name, Body }));
      events.push(objectCreated(bucket, prefix + name, { ...stored, size: Buffer.byteLength(Body) }));
    }
    return events;
  }

  return {
    stores,
    put,
    /** What a subscriber to the topic has received. */
    notices,
    instances: () => listInstances(ec2),
    setApiKey: (Value: string) =>
      ssm.send(new PutParameterCommand({ Name: parameter, Type: "SecureString", Value, Overwrite: true })),
    /** Uploads a task, and sends only its last file's event. `bus.idle()` waits for the run. */
    async upload(folder: string, files: Record<string, string>) {
      await bus.send((await put(`tasks/${folder}/`, files)).at(-1));
    },
    async keys(Prefix: string): Promise<string[]> {
      const { Contents = [] } = await s3.send(new ListObjectsV2Command({ Bucket: bucket, Prefix }));
      return Contents.map(({ Key }) => Key);
    },
    /** A task's executions of the run workflow, oldest first. */
    async executions(name: string) {
      const stateMachineArn = stack.output("RunMachineArn");
      const { executions } = await sfn.send(new ListExecutionsCommand({ stateMachineArn }));
      const ofTask = executions.filter((execution) => execution.name.startsWith(`${name}-`)).reverse();
      return Promise.all(ofTask.map(({ executionArn }) => sfn.send(new DescribeExecutionCommand({ executionArn }))));
    },
    async statuses(name: string) {
      return (await this.executions(name)).map(({ status }) => status);
    },
    /** The result of a task that has had one run. */
    async result(name: string) {
      const keys = (await this.keys(`results/${name}/`)).filter((key) => key.endsWith("/result.json"));
      if (keys.length !== 1) throw new Error(`${name} has ${keys.length} results.`);
      return JSON.parse(await stores.files.read(keys[0]));
    },
  };
}
