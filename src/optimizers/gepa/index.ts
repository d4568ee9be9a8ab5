/** GEPA (Agrawal et al., 2025), as gepa 0.1.4 runs it. docs/optimizers.md lists the departures. */
import type { Search } from "../optimizer.ts";
import { gepaCalls } from "./budget.ts";
import { constrainedSettings, type GepaSettings, gepaSettings } from "./settings.ts";

export const gepa: Search<GepaSettings> = {
  workflow: "gepa",
  names: ["gepa"],
  settings: gepaSettings,
  calls: gepaCalls,
  groundwork: ({ minibatch }, { rows }) => ({ pairs: rows.validation + 2 * minibatch, requests: 1 }),
  steps: async () => (await import("./states.ts")).STEPS,
};

export const gepaConstrained: Search<GepaSettings> = {
  ...gepa,
  names: ["gepa-constrained"],
  settings: constrainedSettings,
};
