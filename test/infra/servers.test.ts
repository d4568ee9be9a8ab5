import { App, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { Vpc } from "aws-cdk-lib/aws-ec2";
import { Code } from "aws-cdk-lib/aws-lambda";
import { expect, test, vi } from "vitest";
import { Espo } from "../../infra/espo.ts";

vi.mock("../../infra/bundle.ts", () => ({ handlerCode: (file) => Code.fromInline(file) }));

test("intake and the models function know the same servers, so they agree on which run a task has", () => {
  const stack = new Stack(new App(), "Test");
  const [openAiBaseUrl, ollamaHost] = ["https://llm.example/v1", "http://10.0.1.20:11434"];
  new Espo(stack, "Espo", { openAiBaseUrl, ollamaHost, ollamaVpc: new Vpc(stack, "Vpc") });
  const functions = Template.fromStack(stack).findResources("AWS::Lambda::Function", {
    Properties: { Environment: { Variables: { OPENAI_BASE_URL: openAiBaseUrl, ESPO_OLLAMA_HOST: ollamaHost } } },
  });
  const files = Object.values(functions).map(({ Properties }) => Properties.Code.ZipFile);
  expect(files.sort()).toEqual(["intake", "models"]);
});
