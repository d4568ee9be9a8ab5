import { undated } from "../claude/models.ts";
import type { Price } from "../model.ts";
import { CLAUDE_PRICES } from "../prices.ts";

export interface BedrockId {
  /** Where an inference profile may send a request, such as "global" or "eu". Absent for a model in one region. */
  geography: string | undefined;
  foundationModel: string;
}

export function parseBedrockId(id: string): BedrockId | undefined {
  const [, geography, foundationModel] = /^(?:([a-z-]+)\.)?(anthropic\.claude-[a-z0-9:-]+)$/.exec(id) ?? [];
  return foundationModel === undefined ? undefined : { geography, foundationModel };
}

/** Over Anthropic's own price. */
const PREMIUMS = new Map<string | undefined, number>([
  ["global", 1],
  ...["us", "eu", "apac", "jp", "au"].map((geography) => [geography, 1.1] as const),
  ["us-gov", 1.2],
]);

export function bedrockPrice({ geography, foundationModel }: BedrockId): Price | undefined {
  const listed = CLAUDE_PRICES.get(undated(foundationModel));
  const premium = PREMIUMS.get(geography);
  if (!listed || !premium) return undefined;
  const raised = (usd: number) => Number((usd * premium).toPrecision(12));
  const { input, output, cacheRead, cacheWrite } = listed;
  return {
    ...listed,
    input: raised(input),
    output: raised(output),
    cacheRead: raised(cacheRead),
    cacheWrite: raised(cacheWrite),
  };
}
