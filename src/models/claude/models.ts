import type { ModelSpec } from "../model.ts";

/** A model's id without the date of its snapshot, or the profile and version that Bedrock puts around it. */
export const undated = (model: string): string =>
  model.replace(/^([a-z-]+\.)?anthropic\./, "").replace(/(-\d{8})?(-v\d+(:\d+)?)?$/, "");

const RETIRED = /^claude-(instant|[123]\b|sonnet-4(-[05])?$|opus-4(-[01])?$)/;

export const isRetired = (model: string): boolean => RETIRED.test(undated(model));

/** The newest model of the same line. */
export function successorOf(model: string): string {
  if (model.includes("opus")) return "anthropic/claude-opus-5-6";
  return model.includes("haiku") ? "anthropic/claude-haiku-5-5" : "anthropic/claude-sonnet-5-6";
}

const ALWAYS_THINKS = new Set(["claude-opus-5-6", "claude-sonnet-5-6", "claude-opus-5-5"]);
/** These think on a fixed budget of tokens, where later models decide for themselves. */
const THINKS_ON_A_BUDGET = new Set(["claude-haiku-4-5", "claude-opus-4-5", "claude-sonnet-4-5"]);
const MIN_BUDGET = 1024;

type ThinkingSettings = Pick<ModelSpec, "model" | "thinking" | "maxTokens">;

export type ClaudeThinking =
  { type: "adaptive" } | { type: "disabled" } | { type: "between_tools" } | { type: "enabled"; budget_tokens: number };

/** Each generation of Claude spells "on" and "off" differently. */
export function claudeThinking({ model, thinking, maxTokens }: ThinkingSettings): ClaudeThinking | undefined {
  if (thinking === undefined) return undefined;
  if (thinking === false)
    return undated(model) === "claude-sonnet-5-5" ? { type: "between_tools" } : { type: "disabled" };
  if (!THINKS_ON_A_BUDGET.has(undated(model))) return { type: "adaptive" };
  return { type: "enabled", budget_tokens: Math.max(MIN_BUDGET, Math.floor(maxTokens / 2)) };
}

/** What is known without asking. The preflight asks the API about the rest. */
export function thinkingProblem({ model, thinking, maxTokens }: ThinkingSettings) {
  if (thinking === false && ALWAYS_THINKS.has(undated(model))) {
    return { cause: `${model} always thinks.`, fix: 'Set "thinking: low" to keep it brief, or remove "thinking".' };
  }
  if (!thinking || !THINKS_ON_A_BUDGET.has(undated(model))) return undefined;
  if (thinking !== true) {
    return { cause: `${model} has no thinking levels.`, fix: 'Set "thinking" to true or false.' };
  }
  if (maxTokens > MIN_BUDGET) return undefined;
  return {
    cause: `${model} sets aside at least ${MIN_BUDGET} tokens to think, and maxTokens is ${maxTokens}.`,
    fix: 'Raise "maxTokens", or set "thinking: false".',
  };
}
