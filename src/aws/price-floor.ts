/**
 * Rejects prices that are too low. Spending is counted at the task's own prices, so low ones would evade the limits.
 */
import { InputError, type Problem } from "../base/errors.ts";
import { bedrockPrice, parseBedrockId } from "../models/bedrock/models.ts";
import { baseModelId } from "../models/claude/models.ts";
import { type ModelSpec, modelName, type Price } from "../models/model.ts";
import { CLAUDE_PRICES } from "../models/prices.ts";
import { modelsOf } from "../task/models-of.ts";
import type { LoadedTask } from "../task/task.ts";

const KINDS = ["input", "output", "cacheRead", "cacheWrite"] as const;
type Kind = (typeof KINDS)[number];

/** Allows for floating-point differences between a price that the user calculated and ours. */
const ROUNDING_USD = 1e-9;

const highestPrice = (kind: Kind): number => Math.max(...[...CLAUDE_PRICES.values()].map((price) => price[kind]));

const HIGHEST_PRICE: Price = {
  input: highestPrice("input"),
  output: highestPrice("output"),
  cacheRead: highestPrice("cacheRead"),
  cacheWrite: highestPrice("cacheWrite"),
};

function listedPrice({ model }: ModelSpec): Price | undefined {
  const id = parseBedrockId(model);
  return (id && bedrockPrice(id)) ?? CLAUDE_PRICES.get(baseModelId(model));
}

function priceAt(price: Price, kind: Kind, promptTokens: number): number {
  const { longPrompt } = price;
  return price[kind] * (longPrompt && promptTokens > longPrompt.aboveTokens ? longPrompt.factor : 1);
}

/**
 * Describes the first price that is below `floor`, if any. Prices never drop as a prompt gets longer, so it is enough
 * to compare at the start of each of the floor's price tiers.
 */
function describeUnderpricing(price: Price, floor: Price): string | undefined {
  const aboveTokens = floor.longPrompt?.aboveTokens;
  for (const tokens of aboveTokens === undefined ? [0] : [0, aboveTokens + 1]) {
    const kind = KINDS.find((kind) => priceAt(price, kind, tokens) < priceAt(floor, kind, tokens) - ROUNDING_USD);
    const when = tokens > 0 ? ` above ${aboveTokens} prompt tokens` : "";
    if (kind) return `"${kind}" is ${priceAt(price, kind, tokens)}${when}, below ${priceAt(floor, kind, tokens)}`;
  }
  return undefined;
}

function problemOf(spec: ModelSpec): Pick<Problem, "cause" | "fix"> | undefined {
  if (spec.provider !== "anthropic" && spec.provider !== "bedrock") return undefined;
  const listed = listedPrice(spec);
  const underpricing = describeUnderpricing(spec.price, listed ?? HIGHEST_PRICE);
  if (!underpricing) return undefined;
  const floor = listed ? "its listed price" : "the highest listed price, which is used for a model that is not listed";
  return {
    cause: `In the price of ${modelName(spec)}, ${underpricing}, ${floor}. That would get past the stack's cost limits.`,
    fix: listed ? 'Raise it, or remove "price".' : "Raise it.",
  };
}

export function rejectLowPrices({ task, locations }: LoadedTask): void {
  const locationOf = (spec: ModelSpec) => {
    if (spec === task.student) return locations.student;
    return spec === task.reflection ? locations.reflection : locations.metric;
  };
  const problems = [...new Set(modelsOf(task))].flatMap((spec) => {
    const problem = problemOf(spec);
    return problem ? [{ ...locationOf(spec), ...problem }] : [];
  });
  if (problems.length > 0) throw new InputError(problems);
}
