import { type ModelSpec, modelName } from "./model.ts";

export interface StackModels {
  bedrockModels: readonly string[];
  openAiBaseUrl: string | undefined;
}

/** Why a stack cannot serve a model. Without this, Bedrock would answer with a bare denial. */
export function stackRefusal({ bedrockModels, openAiBaseUrl }: StackModels, spec: ModelSpec): string | undefined {
  if (spec.provider === "openai" && !openAiBaseUrl) {
    return `This stack has no server for ${modelName(spec)}. Deploy it with openAiBaseUrl.`;
  }
  if (spec.provider !== "bedrock" || bedrockModels.includes(spec.model)) return undefined;
  const allowed = bedrockModels.length > 0 ? `only ${bedrockModels.join(", ")}` : "no model";
  return `This stack allows ${allowed} on Bedrock. Deploy it with "${spec.model}" in bedrockModels.`;
}
