import type { Backend, BackendOptions } from "./backend.ts";
import { espoHome } from "./environment.ts";

/** Each place loads its own libraries, so a laptop command never waits for the AWS SDK. */
export async function openBackend(options: BackendOptions): Promise<Backend> {
  if (!options.cloud) return (await import("./laptop-backend.ts")).laptopBackend(options.home ?? espoHome());
  const [{ connect }, { cloudBackend: cloudPlace }] = await Promise.all([
    import("./cloud/connect.ts"),
    import("./cloud/backend.ts"),
  ]);
  return cloudPlace(await connect(options));
}

export async function withBackend<T>(options: BackendOptions, work: (place: Backend) => Promise<T>): Promise<T> {
  const place = await openBackend(options);
  return work(place).finally(() => place.close());
}
