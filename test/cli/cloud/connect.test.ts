/** These tests use the real AWS SDK, against a local server. */
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterEach, expect, it, onTestFinished, vi } from "vitest";
import { connectToStack } from "../../../cli/cloud/connect.ts";
import { scratchFolder } from "../../support/scripted-task.ts";

const OUTPUTS = ["BucketName", "TableName", "RunMachineArn", "IntakeMachineArn"];

const stackXml = (names) => {
  const outputs = names.map(
    (name) => `<member><OutputKey>Espo${name}</OutputKey><OutputValue>the-${name.toLowerCase()}</OutputValue></member>`,
  );
  const stack = `<member><StackStatus>CREATE_COMPLETE</StackStatus><Outputs>${outputs.join("")}</Outputs></member>`;
  return [
    200,
    `<DescribeStacksResponse><DescribeStacksResult><Stacks>${stack}</Stacks></DescribeStacksResult></DescribeStacksResponse>`,
  ];
};
const errorXml = (status, code) => [
  status,
  `<ErrorResponse><Error><Code>${code}</Code><Message>No.</Message></Error></ErrorResponse>`,
];

async function aws(answers, { config = "", env = {} } = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ body: await text(request), signature: request.headers.authorization });
    const [status, body] = answers.shift();
    response.writeHead(status).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const home = scratchFolder({ config });
  const settings = {
    HOME: home,
    AWS_CONFIG_FILE: join(home, "config"),
    AWS_SHARED_CREDENTIALS_FILE: join(home, "credentials"),
    AWS_ENDPOINT_URL: `http://127.0.0.1:${server.address().port}`,
    ...env,
  };
  for (const [name, value] of Object.entries(settings)) vi.stubEnv(name, value);
  return requests;
}

const NO_KEYS = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };

afterEach(() => void vi.unstubAllEnvs());

it("finds the stack named Espo, with no warning", async () => {
  const warn = vi.spyOn(process, "emitWarning");
  const requests = await aws([stackXml(OUTPUTS)]);
  const deployment = await connectToStack({});
  deployment.close();
  expect(requests[0].body).toContain("StackName=Espo");
  expect(deployment).toMatchObject({ bucket: "the-bucketname", runMachine: "the-runmachinearn", flags: " --cloud" });
  expect(warn).not.toHaveBeenCalled();
});

it("takes the keys and the region from --profile, for every service", async () => {
  const config = "[profile work]\nregion=eu-west-3\naws_access_key_id=WORK\naws_secret_access_key=dummy";
  const env = { ...NO_KEYS, AWS_REGION: undefined, ESPO_STACK: "Other" };
  const requests = await aws([stackXml(OUTPUTS), [200, "{}"]], { config, env });
  const deployment = await connectToStack({ profile: "work" });
  await deployment.stores.records.query("runs").finally(deployment.close);
  expect(requests[0].body).toContain("StackName=Other");
  expect(requests[1].signature).toMatch(/Credential=WORK\/\d+\/eu-west-3\/dynamodb/);
  expect(deployment.flags).toBe(" --cloud --profile work");
});

it.each([
  [{ region: "eu-north-1" }, "eu-north-1"],
  [{}, "us-west-2"],
])("takes the region from %o before AWS_DEFAULT_REGION", async (options, region) => {
  const requests = await aws([stackXml(OUTPUTS)], { env: { AWS_REGION: undefined, AWS_DEFAULT_REGION: "us-west-2" } });
  (await connectToStack(options)).close();
  expect(requests[0].signature).toContain(`/${region}/`);
});

it.each([
  ["no such stack", errorXml(400, "ValidationError"), "InputError", /no stack named Espo in us-east-1.*cdk deploy/],
  ["another product's stack", stackXml([]), "InputError", /has no espo outputs/],
  ["access denied", errorXml(403, "AccessDenied"), "AccessError", /may not call DescribeStacks.*Permissions/],
  ["an expired session", errorXml(403, "ExpiredToken"), "AccessError", /have expired\. Sign in again/],
  ["an unknown key", errorXml(403, "InvalidClientTokenId"), "AccessError", /get-caller-identity/],
])("names the fix for %s", async (_, answer, name, message) => {
  await aws([answer]);
  await expect(connectToStack({})).rejects.toMatchObject({ name, message: expect.stringMatching(message) });
});

const SSO = "sso_account_id=111111111111\nsso_role_name=Role";
const SESSION = "sso_start_url=http://127.0.0.1:9/start\nsso_region=us-east-1";

it.each([
  ["no region", {}, { env: { AWS_REGION: undefined } }, /No AWS region is set.*--region/],
  ["no credentials", {}, { env: NO_KEYS }, /no usable AWS credentials\. Run "aws configure"/],
  ["an unknown profile", { profile: "it's" }, { env: NO_KEYS }, /"aws configure --profile 'it'\\''s'"/],
  [
    "no SSO login",
    { profile: "sso" },
    { config: `[profile sso]\n${SSO}\nsso_session=s\n[sso-session s]\n${SESSION}`, env: NO_KEYS },
    /SSO login is missing or has expired\. Run "aws sso login --profile sso"/,
  ],
  [
    "no SSO login, in a profile with no session",
    { profile: "sso" },
    { config: `[profile sso]\n${SSO}\n${SESSION}`, env: NO_KEYS },
    /SSO login is missing or has expired/,
  ],
])("names the fix for %s, and sends nothing", async (_, options, settings, message) => {
  const requests = await aws([], settings);
  await expect(connectToStack(options)).rejects.toThrow(message);
  expect(requests).toEqual([]);
});

it("explains an access-denied error from a store, and lets the store handle its other errors", async () => {
  const denied = JSON.stringify({ __type: "com.amazon.coral.service#AccessDeniedException", Message: "No." });
  await aws([stackXml(OUTPUTS), [400, denied], [404, "<Error><Code>NoSuchKey</Code></Error>"]]);
  const { stores, close } = await connectToStack({});
  onTestFinished(close);
  await expect(stores.records.query("runs")).rejects.toThrow(/may not call Query/);
  expect(await stores.files.read("results/none")).toBeUndefined();
});
