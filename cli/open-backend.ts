import type { Backend, BackendOptions } from "./backend.ts";
import { espoHome } from "./environment.ts";

/** Imports only the chosen backend, so that a laptop command does not wait for the AWS SDK to load. */
export async function openBackend(options: BackendOptions): Promise<Backend> {
  if (!options.cloud) return (await import("./laptop-backend.ts")).laptopBackend(options.home ?? espoHome());
  const [{ connectToStack }, { cloudBackend }] = await Promise.all([
    import("./cloud/connect.ts"),
    import("./cloud/backend.ts"),
  ]);
  return cloudBackend(await connectToStack(options));
}

/** Opens the stack, or every home that the working folder leads to. The working folder's own comes first. */
export async function withBackends<T>(options: BackendOptions, work: (backends: Backend[]) => Promise<T>): Promise<T> {
  const homes = options.cloud || options.home ? [options.home] : (await import("./find-home.ts")).visibleHomes();
  const backends: Backend[] = [];
  try {
    for (const home of homes) backends.push(await openBackend({ ...options, home }));
    return await work(backends);
  } finally {
    for (const backend of backends) backend.close();
  }
}

export async function withBackend<T>(options: BackendOptions, work: (backend: Backend) => Promise<T>): Promise<T> {
  const backend = await openBackend(options);
  return work(backend).finally(() => backend.close());
}
