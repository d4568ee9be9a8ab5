import { createHash } from "node:crypto";

/** Returns a generator of numbers in [0, 1). It is sfc32, seeded with the hash of `parts`. */
export function seededRandom(...parts: (string | number)[]): () => number {
  const digest = createHash("sha256").update(JSON.stringify(parts)).digest();
  const state = {
    a: digest.readInt32LE(0),
    b: digest.readInt32LE(4),
    c: digest.readInt32LE(8),
    count: digest.readInt32LE(12),
  };
  return () => {
    const { a, b, c, count } = state;
    const next = (a + b + count) | 0;
    state.a = b ^ (b >>> 9);
    state.b = (c + (c << 3)) | 0;
    state.c = (((c << 21) | (c >>> 11)) + next) | 0;
    state.count = (count + 1) | 0;
    return (next >>> 0) / 2 ** 32;
  };
}

/** Returns a shuffled copy. Every order is equally likely. */
export function shuffled<T>(items: readonly T[], random: () => number): T[] {
  return items
    .map((item) => ({ item, rank: random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item);
}

/** Derives a request's `sample` from `parts`. It is also sent as the seed, which providers require to be below 2^31. */
export const sampleNumber = (...parts: Parameters<typeof seededRandom>): number =>
  Math.floor(seededRandom(...parts)() * 2 ** 31);
