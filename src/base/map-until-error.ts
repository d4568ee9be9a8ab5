import pLimit from "p-limit";

/**
 * Maps the items, `concurrency` at a time. After an error, no new item starts. Items in flight still finish, so that
 * replies which are already paid for get stored. The result is undefined for an item that failed or never started.
 */
export async function mapUntilError<Item, Result>(
  items: readonly Item[],
  concurrency: number,
  work: (item: Item, index: number) => Promise<Result>,
): Promise<{ results: (Result | undefined)[]; errors: unknown[] }> {
  const errors: unknown[] = [];
  const results = await pLimit(concurrency).map(items, async (item, index) => {
    if (errors.length > 0) return undefined;
    return work(item, index).catch((error: unknown) => void errors.push(error));
  });
  return { results, errors };
}
