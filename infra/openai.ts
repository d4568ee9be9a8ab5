import { Stack, Token } from "aws-cdk-lib";
import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { EspoProps } from "./props.ts";

/** Points a function at the server of `openai/` models. */
export function connectOpenAi(
  lambda: LambdaFunction,
  { openAiBaseUrl: url, openAiKeyParameter: parameter }: EspoProps,
): void {
  if (!url) {
    if (parameter)
      throw new Error('Espo: openAiKeyParameter needs openAiBaseUrl, such as "https://api.openai.com/v1".');
    return;
  }
  // Require https: the function is not in a VPC, so the rows and the API key cross the internet.
  if (!Token.isUnresolved(url) && !(/^https:\/\/[^@?#]+$/.test(url) && URL.canParse(url))) {
    throw new Error('Espo: openAiBaseUrl must be a plain https address, such as "https://api.openai.com/v1".');
  }
  lambda.addEnvironment("OPENAI_BASE_URL", url);
  if (!parameter) return;
  lambda.addEnvironment("ESPO_OPENAI_KEY_PARAMETER", parameter);
  const arn = Stack.of(lambda).formatArn({
    service: "ssm",
    resource: "parameter",
    resourceName: parameter.replace(/^\//, ""),
  });
  lambda.addToRolePolicy(new PolicyStatement({ actions: ["ssm:GetParameter"], resources: [arn] }));
}
