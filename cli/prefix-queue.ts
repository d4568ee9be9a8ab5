/** Ollama caches only the last request's prefix, so calls with different cache prefixes should not overlap. */

/**
 * Returns an `acquire` function, which waits until no call with a different prefix is in flight. It resolves to a
 * `release` function, which the caller must call when its request ends.
 */
export function createPrefixQueue(): (prefix: string) => Promise<() => void> {
  const waiting = new Map<string, (() => void)[]>();
  let activePrefix: string | undefined;
  let inFlight = 0;

  function release() {
    if (--inFlight > 0) return;
    const [next] = waiting;
    if (!next) return;
    const [prefix, calls] = next;
    waiting.delete(prefix);
    activePrefix = prefix;
    inFlight = calls.length;
    for (const resume of calls) resume();
  }

  return async (prefix) => {
    if (inFlight === 0 || prefix === activePrefix) {
      activePrefix = prefix;
      inFlight++;
    } else await new Promise<void>((resume) => waiting.set(prefix, [...(waiting.get(prefix) ?? []), resume]));
    return release;
  };
}
