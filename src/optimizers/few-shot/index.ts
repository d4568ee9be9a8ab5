import { expectedCostOfDemos, triedRows } from "../../demos/cost.ts";
import type { Optimizer } from "../optimizer.ts";
import { type FewShotSettings, fewShotSettings } from "./settings.ts";

/** The validation rows choose nothing here. A few measure what a call costs with demos, and give the report a score. */
const searchRows = (_: FewShotSettings, validationRows: number) => Math.min(validationRows, 30);

export const fewShot: Optimizer<FewShotSettings> = {
  workflow: "few-shot",
  names: ["few-shot"],
  settings: fewShotSettings,
  usesReflection: false,
  searchRows,
  addedCost: (settings, task, rows, end) => expectedCostOfDemos(task, rows, settings, end),
  handlers: async () => (await import("./states.ts")).HANDLERS,

  minimumWork(settings, { rows }) {
    const addedPairs = triedRows(settings.bootstrapped, rows.train, "typical");
    return { pairs: searchRows(settings, rows.validation) + addedPairs, addedPairs, requests: 0 };
  },

  calls(settings, { rows }, end) {
    const tried = Math.ceil(triedRows(settings.bootstrapped, rows.train, end) / settings.samples);
    const slice = searchRows(settings, rows.validation);
    const addedPairs = end === "low" ? 0 : tried + slice;
    return { pairs: slice + addedPairs, addedPairs, directPairs: tried, reflectionCalls: 0, sequentialCalls: 0 };
  },
};
