import { App, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { Code, Function as LambdaFunction, Runtime } from "aws-cdk-lib/aws-lambda";
import { expect, test } from "vitest";
import { grantBedrock } from "../../infra/bedrock.ts";
import { connectOpenAi } from "../../infra/openai.ts";

function connect(props) {
  const app = new App({ context: { "@aws-cdk/core:enablePartitionLiterals": true } });
  const stack = new Stack(app, "Test", { env: { account: "111111111111", region: "eu-west-1" } });
  const lambda = new LambdaFunction(stack, "Models", {
    runtime: Runtime.NODEJS_24_X,
    handler: "index.handler",
    code: Code.fromInline("0"),
  });
  grantBedrock(lambda, props.bedrockModels);
  connectOpenAi(lambda, props);
  const template = Template.fromStack(stack);
  const first = (type) => Object.values(template.findResources(`AWS::${type}`))[0]?.Properties;
  return {
    statements: first("IAM::Policy")?.PolicyDocument.Statement,
    variables: first("Lambda::Function").Environment?.Variables,
  };
}

test("both providers are off by default", () => {
  expect(connect({})).toEqual({ statements: undefined, variables: undefined });
});

test("a Bedrock model may be called only through the profile that is listed", () => {
  const ids = ["global.anthropic.claude-haiku-5-5", "eu.anthropic.claude-sonnet-5-6"];
  const { statements, variables } = connect({ bedrockModels: [ids[0], `bedrock/${ids[1]}`] });
  const [global, eu] = ids.map((id) => `arn:aws:bedrock:eu-west-1:111111111111:inference-profile/${id}`);
  const model = (region, name) => `arn:aws:bedrock:${region}::foundation-model/anthropic.claude-${name}`;
  const allowed = (Resource, through) => ({
    Effect: "Allow",
    Action: "bedrock:InvokeModel",
    Resource,
    Condition: through && { StringEquals: { "bedrock:InferenceProfileArn": through } },
  });
  expect(statements).toEqual([
    allowed(global),
    allowed([model("eu-west-1", "haiku-5-5"), model("", "haiku-5-5")], global),
    allowed(eu),
    allowed(model("*", "sonnet-5-6"), eu),
  ]);
  expect(variables).toEqual({ ESPO_BEDROCK_MODELS: ids.join(",") });
});

test("an OpenAI server's key is one parameter that the function may read", () => {
  expect(connect({ openAiBaseUrl: "https://llm.example/v1", openAiKeyParameter: "/espo/llm" })).toEqual({
    statements: [
      {
        Effect: "Allow",
        Action: "ssm:GetParameter",
        Resource: "arn:aws:ssm:eu-west-1:111111111111:parameter/espo/llm",
      },
    ],
    variables: { OPENAI_BASE_URL: "https://llm.example/v1", ESPO_OPENAI_KEY_PARAMETER: "/espo/llm" },
  });
});

test.each([
  [{ bedrockModels: ["global.anthropic.claude-*"] }, "Give ids such as"],
  [{ openAiBaseUrl: "http://llm.example/v1" }, "https address"],
  [{ openAiBaseUrl: "https://me:secret@llm.example/v1" }, "https address"],
  [{ openAiKeyParameter: "/espo/llm" }, "needs openAiBaseUrl"],
])("%j is rejected", (props, message) => {
  expect(() => connect(props)).toThrow(message);
});
