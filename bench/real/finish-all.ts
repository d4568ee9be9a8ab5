/** Like `Promise.all`, but after a failure it lets the other work finish, so that its replies and results are stored. */
export async function finishAll<T extends readonly unknown[] | []>(running: T) {
  await Promise.allSettled(running);
  return Promise.all(running);
}
