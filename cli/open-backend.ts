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

export async function withBackend<T>(options: BackendOptions, work: (backend: Backend) => Promise<T>): Promise<T> {
  const backend = await openBackend(options);
  return work(backend).finally(() => backend.close());
}
