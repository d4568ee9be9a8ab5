import { dollars } from "../base/format.ts";
import { MINUTE_MS } from "../base/time.ts";
import type { Run } from "../run/run.ts";
import { ollamaModelsOf } from "./host.ts";
import { findRental } from "./rentals.ts";

/** If the run was cut short, returns a note that says how long the GPU ran and which setting limited its time. */
export async function gpuNotes(run: Run): Promise<string[]> {
  if (ollamaModelsOf(run).length === 0) return [];
  const { launch, endedAt = run.ports.now() } = (await findRental(run.ports.records, run.ref.attempt)) ?? {};
  if (!launch || !(await run.exhausted("reflection", "training", "search", "test"))) return [];
  const minutes = (until: number) => Math.round((until - launch.at) / MINUTE_MS);
  return [
    `The GPU (a ${launch.type} at ${dollars(launch.usdPerHour)} an hour) ran for ` +
      `${minutes(Math.min(endedAt, launch.deadline))} of the ${minutes(launch.deadline)} minutes that ${launch.limitedBy} allowed.`,
  ];
}
