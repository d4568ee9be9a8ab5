import { expect, test } from "vitest";
import { gpuTypesFor } from "../../src/gpu/sizing.ts";

const specOf = (model, contextTokens = 8192) => ({ provider: "ollama", model, contextTokens });
const choose = (...specs) => gpuTypesFor(specs).map((type) => type.name);

test.each([
  [["gemma3:12b"], "g6.xlarge"],
  [["ministral-3:14b"], "g6.xlarge"],
  [["qwen3:32b"], "g6e.xlarge"],
  [["gemma3:12b", "Gemma3:12B"], "g6.xlarge"],
  [["gemma3:12b", "ministral-3:14b"], "g6e.xlarge"],
  [["gemma3:12b", "qwen3:32b"], "g6e.xlarge"],
  [["ministral-3:14b", "qwen3:32b"], "g6e.xlarge"],
  [["smollm2:135m"], "g6.xlarge"],
  [["gemma3n:e4b"], "g6.xlarge"],
  [["qwen3:30b-a3b"], "g6e.xlarge"],
  [["qwen2.5:14b-instruct-fp16"], "g6e.xlarge"],
  [["hf.co/team-70b/Qwen2.5-32B-Instruct-GGUF:Q4_K_M"], "g6e.xlarge"],
  [["mixtral:8x7b"], "g6.12xlarge"],
  [["llama3.3:70b"], "g6.12xlarge"],
])("%j start on a %s", (models, type) => {
  expect(choose(...models.map((model) => specOf(model)))[0]).toBe(type);
});

test("a long context needs a larger GPU", () => {
  expect(choose(specOf("gemma3:12b", 32_768))[0]).toBe("g6e.xlarge");
});

test("no fallback is too small, or several times more expensive", () => {
  expect(choose(specOf("qwen3:32b"))).toEqual(["g6e.xlarge", "g6e.2xlarge"]);
});

test.each([
  ["llama3.2", "gives none"],
  ["mistral:latest", "gives none"],
  ["qwen3:235b", "largest instance"],
  ["registry.example/team/model:7b", "not a name"],
  ["$(reboot):7b", "not a name"],
  ['a:7b","insecure":true', "not a name"],
])("rejects %s", (model, message) => {
  expect(() => choose(specOf(model))).toThrow(message);
});
