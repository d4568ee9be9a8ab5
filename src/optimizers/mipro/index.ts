import { range, sumBy } from "es-toolkit";
import { expectedCostOfDemos, triedRows } from "../../demos/cost.ts";
import type { Optimizer, SearchSize } from "../optimizer.ts";
import { demoOrder } from "./demo-sets.ts";
import { MAX_BATCHES, ROWS_IN_A_BATCH } from "./grounding.ts";
import {
  MINIBATCH_ROWS,
  type MiproSettings,
  miproSettings,
  searchRows,
  sizeOf,
  TRIALS_TO_A_FULL_PASS,
} from "./settings.ts";

/** A request for each batch of rows, one for their summary, and one for each step. */
const requestsForNotes = ({ rows, steps }: SearchSize): number =>
  Math.min(MAX_BATCHES, Math.ceil(rows.train / ROWS_IN_A_BATCH)) + 1 + steps;

const rowsTried = (settings: MiproSettings, { rows, steps }: SearchSize, end: "typical" | "high"): number =>
  sumBy(range(sizeOf(settings, steps, rows.validation).demoSets), (set) =>
    triedRows(demoOrder(settings, set, 0, 0).bootstrapped, rows.train, end),
  );

export const mipro: Optimizer<MiproSettings> = {
  workflow: "mipro",
  names: ["mipro"],
  settings: miproSettings,
  searchRows,
  addedCost: (settings, task, rows, end) => expectedCostOfDemos(task, rows, settings, end),

  async handlers() {
    const [{ bootstrap, propose }, { next, choose }] = await Promise.all([
      import("./prepare.ts"),
      import("./trials.ts"),
    ]);
    return { Bootstrap: bootstrap, Propose: propose, Next: next, Select: choose };
  },

  minimumWork(settings, size) {
    const addedPairs = Math.ceil(rowsTried(settings, size, "typical") / settings.samples);
    const pairs = searchRows(settings, size.rows.validation) + addedPairs;
    return { pairs, addedPairs, requests: requestsForNotes(size) + 1 };
  },

  // At the low end there is nothing new to try. At the high end no two trials are alike.
  calls(settings, { rows, steps }, end) {
    const size = sizeOf(settings, steps, rows.validation);
    const proposals = steps * (size.instructions - 1);
    // Requests for notes are left out at the low end: they may be far smaller than any that the forecast prices.
    if (end === "low") return { pairs: size.rows, reflectionCalls: proposals, sequentialCalls: steps };
    const notes = requestsForNotes({ rows, steps });
    const tried = rowsTried(settings, { rows, steps }, end);
    const programs = (size.instructions * (size.zeroShot ? 1 : size.demoSets)) ** steps;
    // Random trials repeat one another this often.
    const distinct = Math.ceil((programs - 1) * -Math.expm1(size.trials * Math.log1p(-1 / programs)));
    const trials = Math.min(size.trials, end === "high" ? size.trials : distinct);
    const fullPasses = Math.ceil(size.trials / TRIALS_TO_A_FULL_PASS);
    const scored = size.minibatches
      ? size.trials * MINIBATCH_ROWS + fullPasses * (size.rows - MINIBATCH_ROWS)
      : trials * size.rows;
    const directPairs = Math.ceil(tried / settings.samples);
    const addedPairs = directPairs + scored;
    const calls = {
      pairs: size.rows + addedPairs,
      addedPairs,
      directPairs,
      scorings: 2 + trials + (size.minibatches ? fullPasses : 0),
    };
    if (end === "typical") return { ...calls, reflectionCalls: notes + proposals, sequentialCalls: notes + steps };
    return { ...calls, reflectionCalls: notes + 2 * proposals, sequentialCalls: notes + steps + proposals };
  },
};
