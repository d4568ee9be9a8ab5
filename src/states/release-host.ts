import { ollamaModelsOf } from "../gpu/host.ts";
import { endRental } from "../gpu/release.ts";
import { findRental } from "../gpu/rentals.ts";
import type { StateHandler } from "../run/state-handler.ts";

/** Ends the GPU rental before the result is written, so the result includes its cost. Passes on a caught error. */
export const releaseHost: StateHandler = async (run, { item }) => {
  const { ports, ref } = run;
  if (ports.host?.kind === "ec2" && ollamaModelsOf(run).length > 0) {
    const rental = await findRental(ports.records, ref.attempt);
    if (rental) await endRental(ports, ports.host.instances, rental);
  }
  return { item };
};
