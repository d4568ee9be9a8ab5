import pLimit from "p-limit";

/**
 * Maps the items, `concurrency` at a time. After an error no further item starts, but those in flight finish, so that
 * replies which are already paid for get stored. An item that failed or never started has an undefined result.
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
