/** A stack counts its caps at each task's own prices, so a price that is too low would raise them. */
import { InputError, type Problem } from "../base/errors.ts";
import { bedrockPrice, parseBedrockId } from "../models/bedrock/models.ts";
import { undated } from "../models/claude/models.ts";
import { type ModelSpec, modelName, type Price } from "../models/model.ts";
import { CLAUDE_PRICES } from "../models/prices.ts";
import { modelsOf } from "../task/models-of.ts";
import type { LoadedTask } from "../task/task.ts";

const KINDS = ["input", "output", "cacheRead", "cacheWrite"] as const;
type Kind = (typeof KINDS)[number];

/** A premium worked out by hand differs from ours in its last bits. */
const ROUNDING_USD = 1e-9;

const dearest = (kind: Kind): number => Math.max(...[...CLAUDE_PRICES.values()].map((price) => price[kind]));

const DEAREST: Price = {
  input: dearest("input"),
  output: dearest("output"),
  cacheRead: dearest("cacheRead"),
  cacheWrite: dearest("cacheWrite"),
};

function listedPrice({ model }: ModelSpec): Price | undefined {
  const id = parseBedrockId(model);
  return (id && bedrockPrice(id)) ?? CLAUDE_PRICES.get(undated(model));
}

function rate(price: Price, kind: Kind, promptTokens: number): number {
  const { longPrompt } = price;
  return price[kind] * (longPrompt && promptTokens > longPrompt.aboveTokens ? longPrompt.factor : 1);
}

/** A rate only rises with the prompt's length, so it is enough to compare where the floor's rates begin. */
function shortfallOf(price: Price, floor: Price): string | undefined {
  const above = floor.longPrompt?.aboveTokens;
  for (const tokens of above === undefined ? [0] : [0, above + 1]) {
    const kind = KINDS.find((kind) => rate(price, kind, tokens) < rate(floor, kind, tokens) - ROUNDING_USD);
    const when = tokens > 0 ? ` above ${above} prompt tokens` : "";
    if (kind) return `"${kind}" is ${rate(price, kind, tokens)}${when}, below ${rate(floor, kind, tokens)}`;
  }
  return undefined;
}

function problemOf(spec: ModelSpec): Pick<Problem, "cause" | "fix"> | undefined {
  if (spec.provider !== "anthropic" && spec.provider !== "bedrock") return undefined;
  const listed = listedPrice(spec);
  const shortfall = shortfallOf(spec.price, listed ?? DEAREST);
  if (!shortfall) return undefined;
  const floor = listed
    ? "its listed price"
    : "the dearest listed price, which stands in for a model that is not listed";
  return {
    cause: `In the price of ${modelName(spec)}, ${shortfall}, ${floor}. That would get past the stack's cost limits.`,
    fix: listed ? 'Raise it, or remove "price".' : "Raise it.",
  };
}

export function refuseLowPrices({ task, places }: LoadedTask): void {
  const placeOf = (spec: ModelSpec) => {
    if (spec === task.student) return places.student;
    return spec === task.reflection ? places.reflection : places.metric;
  };
  const problems = [...new Set(modelsOf(task))].flatMap((spec) => {
    const problem = problemOf(spec);
    return problem ? [{ ...placeOf(spec), ...problem }] : [];
  });
  if (problems.length > 0) throw new InputError(problems);
}
