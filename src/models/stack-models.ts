import { type ModelSpec, modelName } from "./model.ts";

/** The models that a deployed AWS stack allows. */
export interface StackModels {
  bedrockModels: readonly string[];
  openAiBaseUrl: string | undefined;
}

/** Returns why the stack cannot use a model, if it cannot. Bedrock's own error would only say that access is denied. */
export function stackModelProblem({ bedrockModels, openAiBaseUrl }: StackModels, spec: ModelSpec): string | undefined {
  if (spec.provider === "openai" && !openAiBaseUrl) {
    return `This stack has no server for ${modelName(spec)}. Deploy it with openAiBaseUrl.`;
  }
  if (spec.provider !== "bedrock" || bedrockModels.includes(spec.model)) return undefined;
  const allowed = bedrockModels.length > 0 ? `only ${bedrockModels.join(", ")}` : "no model";
  return `This stack allows ${allowed} on Bedrock. Deploy it with "${spec.model}" in bedrockModels.`;
}
