/** Deploys the app in cdk.json with the CDK CLI, and reads back what was deployed. */
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const ACCOUNT = "123456789012";
export const REGION = "us-east-1";
export const STACK_NAME = "Espo";

export const arnOf = (service: string, resource: string) => `arn:aws:${service}:${REGION}:${ACCOUNT}:${resource}`;

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

export interface Resource {
  /** The logical id. */
  id: string;
  type: string;
  ref: string;
  /** With every reference resolved. */
  properties: Record<string, unknown>;
}

export interface DeployedFunction {
  id: string;
  name: string;
  /** The role's name. */
  role: string;
  file: string;
  exportName: string;
  environment: Record<string, string>;
  timeoutSeconds: number;
  memorySize: number;
  securityGroups: string[];
}

export interface StackOptions {
  /** The stack's props, as `-c name=value`. */
  props?: Record<string, string | number | boolean>;
  /** A folder that `cdk synth` has written, to deploy instead of synthesizing again. */
  synthesized?: string;
}

export async function deployStack(moto, folder: string, { props = {}, synthesized }: StackOptions) {
  const assembly = synthesized ?? join(folder, "cdk.out");
  const env = {
    ...moto.env,
    PATH: process.env.PATH,
    HOME: folder,
    NO_COLOR: "1",
    AWS_ENDPOINT_URL: moto.endpoint.replace("127.0.0.1", "localhost"),
    CDK_S3_FORCE_PATH_STYLE: "1",
    CDK_DISABLE_CLI_TELEMETRY: "true",
    CDK_DISABLE_VERSION_CHECK: "true",
  };
  const cdk = (cwd: string, ...args: string[]) =>
    promisify(execFile)(process.execPath, [join(ROOT, "node_modules/aws-cdk/bin/cdk"), ...args, "--no-notices"], {
      cwd,
      env,
    });
  const context = Object.entries(props).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
  const outputsFile = join(folder, "outputs.json");
  await Promise.all([
    cdk(folder, "bootstrap", `aws://${ACCOUNT}/${REGION}`),
    synthesized ?? cdk(ROOT, "synth", "--quiet", "--output", assembly, ...context),
  ]);
  await cdk(folder, "deploy", "--app", assembly, "--require-approval", "never", "--outputs-file", outputsFile);

  const resources = (await (await fetch(`${moto.endpoint}/_resolved/${STACK_NAME}`)).json()) as Resource[];
  const ofType = (type: string) => resources.filter((resource) => resource.type === `AWS::${type}`);
  const outputs = Object.entries<string>(JSON.parse(readFileSync(outputsFile, "utf8"))[STACK_NAME]);
  return {
    templateFile: join(assembly, `${STACK_NAME}.template.json`),
    ofType,
    functions: ofType("Lambda::Function").map((resource) => deployedFunction(resource, assembly)),
    output: (name: string) => outputs.find(([key]) => key.endsWith(name))[1],
  };
}

export type Stack = Awaited<ReturnType<typeof deployStack>>;

/** The last part of an ARN, or a bare name as it is. */
export const nameIn = (arn: string) => arn.split(/[:/]/).at(-1);

function deployedFunction({ id, ref, properties }, assembly: string): DeployedFunction {
  const folder = join(assembly, `asset.${properties.Code.S3Key.replace(/\.zip$/, "")}`);
  const [module, exportName] = properties.Handler.split(".");
  const file = readdirSync(folder).find((name) => name.replace(/\.[cm]?js$/, "") === module);
  return {
    id,
    name: nameIn(ref),
    role: nameIn(properties.Role),
    file: join(folder, file),
    exportName,
    environment: properties.Environment?.Variables ?? {},
    timeoutSeconds: properties.Timeout ?? 3,
    memorySize: properties.MemorySize ?? 128,
    securityGroups: properties.VpcConfig?.SecurityGroupIds ?? [],
  };
}
