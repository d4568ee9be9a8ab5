import { baseModelId } from "../claude/models.ts";
import type { Price } from "../model.ts";
import { CLAUDE_PRICES } from "../prices.ts";

export interface BedrockId {
  /** Where an inference profile may send a request, such as "global" or "eu". Undefined for a single-region model. */
  geography: string | undefined;
  foundationModel: string;
}

export function parseBedrockId(id: string): BedrockId | undefined {
  const [, geography, foundationModel] = /^(?:([a-z-]+)\.)?(anthropic\.claude-[a-z0-9:-]+)$/.exec(id) ?? [];
  return foundationModel === undefined ? undefined : { geography, foundationModel };
}

/** Bedrock's price in each geography, as a multiple of Anthropic's price. */
const PRICE_FACTORS = new Map<string | undefined, number>([
  ["global", 1],
  ...["us", "eu", "apac", "jp", "au"].map((geography) => [geography, 1.1] as const),
  ["us-gov", 1.2],
]);

export function bedrockPrice({ geography, foundationModel }: BedrockId): Price | undefined {
  const listPrice = CLAUDE_PRICES.get(baseModelId(foundationModel));
  const factor = PRICE_FACTORS.get(geography);
  if (!listPrice || !factor) return undefined;
  const scaled = (usd: number) => Number((usd * factor).toPrecision(12));
  const { input, output, cacheRead, cacheWrite } = listPrice;
  return {
    ...listPrice,
    input: scaled(input),
    output: scaled(output),
    cacheRead: scaled(cacheRead),
    cacheWrite: scaled(cacheWrite),
  };
}
