export interface Backoff {
  firstMs: number;
  maxMs: number;
  /** The share of each wait that is random, so that callers who failed together do not retry together. */
  jitter: number;
}

/**
 * Returns how long to wait after `earlierWaits` earlier waits. The wait starts at `firstMs` and doubles up to `maxMs`,
 * and jitter shortens it at random. No wait is under `minMs`.
 */
export function backoffMs({ firstMs, maxMs, jitter }: Backoff, earlierWaits: number, minMs = 0): number {
  const ceiling = Math.min(firstMs * 2 ** earlierWaits, maxMs);
  return Math.max(minMs, (1 - jitter) * ceiling) + Math.random() * jitter * ceiling;
}
