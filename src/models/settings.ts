import type { z } from "zod";
import { bedrockPrice, parseBedrockId } from "./bedrock/models.ts";
import { isRetired, successorOf, thinkingProblem, undated } from "./claude/models.ts";
import { type ModelSpec, PROVIDERS, type Price, type Provider } from "./model.ts";
import { modelSettings, type Options } from "./options.ts";
import { CACHE_WRITE_FACTOR, CLAUDE_PRICES, FREE, PRICES_DATE } from "./prices.ts";

export { modelSettings };
export type ModelSettings = z.infer<typeof modelSettings>;
export type ModelRole = "student" | "reflection";
type Refusal = { cause: string; fix: string };
type Resolved = { spec: ModelSpec } | Refusal;

// Every current Claude model holds 200,000 tokens. Filling a larger window costs dollars a call, so it is opt-in.
const CLAUDE = { maxTokens: { student: 4096, reflection: 16_000 }, contextTokens: 200_000, timeoutSeconds: 600 };

const DEFAULTS = {
  anthropic: CLAUDE,
  bedrock: CLAUDE,
  // What most hosted and self-hosted models can take.
  openai: { maxTokens: { student: 4096, reflection: 8192 }, contextTokens: 32_768, timeoutSeconds: 600 },
  // One context size for both roles: Ollama reloads a model whenever the size changes.
  ollama: { maxTokens: { student: 1024, reflection: 2048 }, contextTokens: 8192, timeoutSeconds: 1800 },
} satisfies Record<Provider, unknown>;

/** ESPO, Table 7. */
const TEMPERATURE = { student: 0, reflection: 0.7 };

/** Fills in the defaults, and refuses what is known to fail without asking the provider. */
export function resolveModel(settings: ModelSettings, role: ModelRole): Resolved {
  const given = typeof settings === "string" ? { model: settings } : settings;
  const [prefix = "", ...rest] = given.model.split("/");
  const provider = PROVIDERS.find((known) => known === prefix.trim().toLowerCase());
  const model = rest.join("/").trim();
  if (model === "" || !provider) return badName(given.model, model);

  const resolve = {
    anthropic: resolveAnthropic,
    bedrock: resolveBedrock,
    ollama: resolveOllama,
    openai: resolveOpenAi,
  };
  const resolved = resolve[provider]({ ...given, model }, role);
  if (!("spec" in resolved) || resolved.spec.maxTokens < resolved.spec.contextTokens) return resolved;
  const { maxTokens, contextTokens } = resolved.spec;
  return {
    cause: `maxTokens (${maxTokens}) leaves no room for the request in contextTokens (${contextTokens}).`,
    fix: 'Lower "maxTokens" or raise "contextTokens".',
  };
}

function badName(written: string, model: string): Refusal {
  const cause = model === "" ? "is not of the form provider/model" : "names an unknown provider";
  return {
    cause: `${JSON.stringify(written)} ${cause}.`,
    fix: 'Start with "anthropic/", "bedrock/", "ollama/" or "openai/", as in "anthropic/claude-haiku-5-5" or "ollama/gemma3:12b".',
  };
}

function withDefaults(provider: Provider, given: Options, role: ModelRole): Omit<ModelSpec, "price"> {
  const defaults = DEFAULTS[provider];
  return {
    provider,
    model: given.model,
    maxTokens: given.maxTokens ?? defaults.maxTokens[role],
    contextTokens: given.contextTokens ?? defaults.contextTokens,
    timeoutSeconds: given.timeoutSeconds ?? defaults.timeoutSeconds,
    ...(given.thinking !== undefined && { thinking: given.thinking }),
  };
}

function resolveAnthropic(given: Options, role: ModelRole): Resolved {
  const model = given.model.toLowerCase();
  if (isRetired(model)) return { cause: `${model} is retired.`, fix: `Use "${successorOf(model)}".` };
  return resolveClaude(withDefaults("anthropic", { ...given, model }, role), given, CLAUDE_PRICES.get(undated(model)));
}

/** Bedrock retires models on dates of its own, so none is refused here. */
function resolveBedrock(given: Options, role: ModelRole): Resolved {
  const model = given.model.toLowerCase();
  const id = parseBedrockId(model);
  if (!id?.geography && !(id && given.price)) {
    const claude = /claude-[a-z0-9:-]+$/.exec(model)?.[0] ?? "claude-haiku-5-5";
    return {
      cause: `${JSON.stringify(given.model)} is not the id of a Claude inference profile, which says where Bedrock may process your rows.`,
      fix: `Write "bedrock/global.anthropic.${claude}", or "us." or "eu." for "global.". An id that starts with "anthropic." needs a "price".`,
    };
  }
  const spec = { ...withDefaults("bedrock", { ...given, model }, role), ...mayDrop(role, false) };
  return resolveClaude(spec, given, id && bedrockPrice(id));
}

function resolveClaude(unpriced: Omit<ModelSpec, "price">, given: Options, listed: Price | undefined): Resolved {
  const { provider, model } = unpriced;
  const price = given.price ? fillPrice(given.price, listed) : listed;
  if (!price) {
    return {
      cause: `No price is known for ${JSON.stringify(model)} (the table of ${PRICES_DATE} has ${[...CLAUDE_PRICES.keys()].join(", ")}).`,
      fix: `Check the name, or give US dollars for a million tokens: { model: ${provider}/${model}, price: { input: 3, output: 15 } }.`,
    };
  }
  if (Object.values(price).includes(0)) {
    return { cause: "Claude is never free, and a price of 0 would get past the cap.", fix: 'Correct "price".' };
  }
  if (given.temperature !== undefined) {
    return { cause: "Claude's API does not take a temperature.", fix: 'Remove "temperature".' };
  }
  const spec = { ...unpriced, price };
  return thinkingProblem(spec) ?? { spec };
}

/** OpenAI's reasoning models, which take no temperature. Others are found out by their first rejection. */
const REASONS = /(^|\/)(o\d|gpt-[5-9])/i;

function resolveOpenAi(given: Options, role: ModelRole): Resolved {
  if (!given.price) {
    return {
      cause: `Any server may be behind "openai/", so the price of ${JSON.stringify(given.model)} is not known.`,
      fix: `In espo.yaml, give US dollars for a million tokens, or 0 for a server of your own: { model: openai/${given.model}, price: { input: 0.4, output: 1.6 } }.`,
    };
  }
  const temperature = given.temperature ?? (REASONS.test(given.model) ? undefined : TEMPERATURE[role]);
  const spec = {
    ...withDefaults("openai", given, role),
    ...(temperature !== undefined && { temperature }),
    ...mayDrop(role, temperature !== given.temperature),
    price: fillPrice(given.price),
  };
  return { spec };
}

/** A student's schema is the user's own request, so it is never put into words. */
function mayDrop(role: ModelRole, temperatureIsOurs: boolean): Pick<ModelSpec, "mayDrop"> {
  const parts: ModelSpec["mayDrop"] = [];
  if (temperatureIsOurs) parts.push("temperature");
  if (role !== "student") parts.push("schema");
  return parts.length > 0 ? { mayDrop: parts } : {};
}

function resolveOllama(given: Options, role: ModelRole): Resolved {
  if (/:(.*-)?cloud$|-cloud$/i.test(given.model)) {
    return {
      cause: `${given.model} runs on Ollama's own servers, so it is neither local nor free.`,
      fix: 'Use a tag without "cloud".',
    };
  }
  const temperature = given.temperature ?? TEMPERATURE[role];
  const price = given.price ? fillPrice(given.price) : FREE;
  return { spec: { ...withDefaults("ollama", given, role), temperature, price } };
}

function fillPrice(given: NonNullable<Options["price"]>, listed?: Price): Price {
  const longPrompt = given.longPrompt ?? listed?.longPrompt;
  return {
    input: given.input,
    output: given.output,
    cacheRead: given.cacheRead ?? given.input,
    cacheWrite: given.cacheWrite ?? given.input * CACHE_WRITE_FACTOR,
    ...(longPrompt && { longPrompt }),
  };
}
