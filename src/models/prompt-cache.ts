/** Claude's prompt cache: where it applies, and when a write is repaid. */
import { undated } from "./claude/models.ts";
import { estimateTokens } from "./cost.ts";
import type { ModelRequest } from "./model.ts";

/** The shortest start that each model caches. A mark on a shorter one is ignored, and costs nothing. */
const MIN_TOKENS = new Map([
  ["claude-opus-5-6", 512],
  ["claude-sonnet-5-6", 512],
  ["claude-haiku-5-5", 512],
  ["claude-opus-5-5", 512],
  ["claude-sonnet-5-5", 512],
  ["claude-sonnet-4-6", 1024],
  ["claude-haiku-4-5", 4096],
]);

/** The text that other requests start with too. */
export const cachePrefixOf = ({ system = "", messages, shared }: ModelRequest): string =>
  (system + (messages[0]?.content ?? "")).slice(0, shared?.length ?? 0);

/** How many tokens are worth caching, if `calls` requests share them. */
export function tokensToCache(request: ModelRequest, calls: number): number {
  const { spec, system = "", shared } = request;
  const least = ["anthropic", "bedrock"].includes(spec.provider) && MIN_TOKENS.get(undated(spec.model));
  if (!least || !shared || shared.length !== system.length) return 0;
  const { input, cacheRead, cacheWrite } = spec.price;
  if (cacheWrite + (calls - 1) * cacheRead >= calls * input) return 0;
  const tokens = estimateTokens(cachePrefixOf(request));
  return tokens >= least ? tokens : 0;
}
