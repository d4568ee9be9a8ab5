/** Where runs live: this machine, or a deployed stack. Commands that work in both see only this. */
import type { RunRecord } from "../src/run/status.ts";
import type { Stores } from "../src/store/ports.ts";
import { espoHome } from "./environment.ts";

export interface PlaceOptions {
  cloud?: boolean;
  stack?: string;
  profile?: string;
  region?: string;
  /** Not a flag. Default: ESPO_HOME. */
  home?: string;
}

export interface Place {
  stores: Stores;
  /** Follows "in", as in "No runs in the stack Espo (us-east-1)". */
  label: string;
  /** What points another command at this place, each flag after a space. */
  flags: string;
  /** Whether a process or an execution is at work on the run, whatever its record says. */
  isLive(run: RunRecord): Promise<boolean>;
  /** Returns once the run can start no further model call, and its ending is recorded. */
  stop(run: RunRecord): Promise<void>;
  /** For a run that has already ended. On AWS only the stack has the key that this takes. */
  stopBatch?(run: RunRecord): Promise<void>;
  close(): void;
}

/** Each place loads its own libraries, so a laptop command never waits for the AWS SDK. */
export async function openPlace(options: PlaceOptions): Promise<Place> {
  if (!options.cloud) return (await import("./laptop-backend.ts")).laptopPlace(options.home ?? espoHome());
  const [{ connect }, { cloudPlace }] = await Promise.all([import("./cloud/connect.ts"), import("./cloud/backend.ts")]);
  return cloudPlace(await connect(options));
}

export async function withPlace<T>(options: PlaceOptions, work: (place: Place) => Promise<T>): Promise<T> {
  const place = await openPlace(options);
  return work(place).finally(() => place.close());
}
