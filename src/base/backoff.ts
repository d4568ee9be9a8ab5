export interface Backoff {
  firstMs: number;
  maxMs: number;
  /** The share of each wait that is random, so that callers who failed together do not retry together. */
  jitter: number;
}

/** Returns the next wait, after `earlierWaits` waits. The ceiling doubles each time. No wait is under `minMs`. */
export function backoffMs({ firstMs, maxMs, jitter }: Backoff, earlierWaits: number, minMs = 0): number {
  const ceiling = Math.min(firstMs * 2 ** earlierWaits, maxMs);
  return Math.max(minMs, (1 - jitter) * ceiling) + Math.random() * jitter * ceiling;
}
