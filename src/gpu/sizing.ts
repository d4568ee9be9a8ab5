/** Chooses instance types from the models' names, because Ollama cannot be asked before an instance exists. */
import { groupBy, sum } from "es-toolkit";
import { type ModelSpec, modelName, UnusableModel } from "../models/model.ts";

export interface GpuType {
  name: string;
  /** The memory that CUDA can use, which is less than the card's advertised size. */
  memoryGib: number;
  /** The on-demand price in us-east-1. */
  usdPerHour: number;
  vcpus: number;
}

/** Cheapest first. */
export const GPU_TYPES: GpuType[] = [
  { name: "g6.xlarge", memoryGib: 22, usdPerHour: 0.805, vcpus: 4 },
  { name: "g5.xlarge", memoryGib: 22, usdPerHour: 1.006, vcpus: 4 },
  { name: "g6e.xlarge", memoryGib: 44.5, usdPerHour: 1.861, vcpus: 4 },
  { name: "g6e.2xlarge", memoryGib: 44.5, usdPerHour: 2.243, vcpus: 8 },
  { name: "g6.12xlarge", memoryGib: 88, usdPerHour: 4.602, vcpus: 48 },
  { name: "g5.12xlarge", memoryGib: 88, usdPerHour: 5.672, vcpus: 48 },
];

/** Must match OLLAMA_NUM_PARALLEL in infra/gpu/user-data.sh. Each parallel request needs memory for its own context. */
export const PARALLEL_REQUESTS = 4;
/** A run does not fall back to a type that costs more than this many times its first choice. */
const MAX_FALLBACK_PRICE_RATIO = 2.4;
/** Memory for compute buffers, and for a vision encoder if the model has one. */
const OVERHEAD_GIB = 1.5;
/** GiB per billion parameters, by the quantization in the model's tag. A tag that names none is 4-bit. */
const WEIGHTS_GIB: [RegExp, number][] = [
  [/\bfp?32\b/, 3.8],
  [/\b(bf|fp?)16\b/, 1.9],
  [/\b(q8|(mx)?fp8|int8)/, 1],
  [/\bq[56]/, 0.8],
];
const FOUR_BIT_GIB = 0.6;
const BILLIONS = { m: 0.001, b: 1, t: 1000 };

/** Allows only Ollama's library and hf.co. Any other host in a name would let a task file choose the registry. */
const PULLABLE_NAME = /^(hf\.co\/[\w.-]{1,60}\/|[\w-]{1,60}\/)?\w[\w.-]{0,79}(:\w[\w.-]{0,79})?$/;

/** Reads billions of parameters from a name such as "qwen3:32b", "mixtral:8x7b", "smollm2:135m" or "qwen3:30b-a3b". */
function billionsIn(name: string): number | undefined {
  const sizes = [...name.matchAll(/(?<![a-z\d.])(?:(\d+)x|(e))?(\d+(?:\.\d+)?)([mbt])(?![a-z\d])/g)].map(
    // Gemma's "e4b" counts only effective parameters. The total is about twice that, so 2.5 leaves a margin.
    ([, experts, effective, size, unit]) =>
      Number(experts ?? (effective ? 2.5 : 1)) * Number(size) * BILLIONS[unit as keyof typeof BILLIONS],
  );
  return sizes.length > 0 ? Math.max(...sizes) : undefined;
}

export function memoryGib(spec: ModelSpec): number {
  if (!PULLABLE_NAME.test(spec.model) || spec.model.length > 200) {
    throw new UnusableModel(
      `${JSON.stringify(modelName(spec))} is not a name in Ollama's library or on hf.co. ` +
        'Write it as "ollama/gemma3:12b", or deploy with ollamaHost.',
    );
  }
  const name = spec.model.toLowerCase();
  const billions = billionsIn(name.slice(name.lastIndexOf("/") + 1));
  if (billions === undefined) {
    throw new UnusableModel(
      `The GPU is chosen by the model's size, and the name ${modelName(spec)} gives none. ` +
        'Use a tag with the size, as in "ollama/gemma3:12b".',
    );
  }
  const weightsGib = billions * (WEIGHTS_GIB.find(([pattern]) => pattern.test(name))?.[1] ?? FOUR_BIT_GIB);
  // KV cache per token: a linear fit to Qwen3 (112 KiB at 0.6B, 256 KiB at 32B), limited to Llama 70B's size.
  const cacheKib = Math.min(110 + 4.6 * billions, 330);
  return weightsGib + OVERHEAD_GIB + (PARALLEL_REQUESTS * spec.contextTokens * cacheKib) / 2 ** 20;
}

/** Returns the instance types that can hold all the models at once, in the order to try them. */
export function gpuTypesFor(specs: ModelSpec[]): [GpuType, ...GpuType[]] {
  const models = Object.values(groupBy(specs, (spec) => spec.model.toLowerCase()));
  const neededGib = sum(models.map((uses) => Math.max(...uses.map(memoryGib))));
  const [first, ...others] = GPU_TYPES.filter((type) => type.memoryGib >= neededGib);
  if (!first) {
    throw new UnusableModel(
      `The task's Ollama models need about ${Math.ceil(neededGib)} GiB of GPU memory, and the largest instance has ` +
        `${GPU_TYPES.at(-1)?.memoryGib}. Lower "contextTokens", use smaller models, or deploy with ollamaHost.`,
    );
  }
  return [first, ...others.filter((type) => type.usdPerHour <= MAX_FALLBACK_PRICE_RATIO * first.usdPerHour)];
}
