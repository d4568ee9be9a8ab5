import { type BudgetInputs, minimumCap } from "../budget/caps.ts";
import { type Ledger, remainingBudget } from "../budget/ledger.ts";
import { typicalCostUsd } from "../forecast/forecast.ts";

/** Keeps rounding errors from pushing the ledger past the cap, which would block even free calls. */
const ROUNDING_USD = 1e-6;

/**
 * The part of the remaining cap that a GPU may use. Paid models keep the minimum cap plus twice their forecast, limited
 * to half of what remains, but never less than the minimum cap.
 */
export function gpuShareUsd(inputs: BudgetInputs, ledger: Ledger): number {
  const remainingUsd = remainingBudget(
    { usd: inputs.task.maxCostUsd, calls: 0 },
    ledger,
    Object.values(ledger.leases),
  ).usd;
  const minUsd = minimumCap(inputs).usd;
  const modelsUsd = Math.max(minUsd, Math.min(2 * typicalCostUsd(inputs) + minUsd, remainingUsd / 2));
  return Math.max(0, remainingUsd - modelsUsd - ROUNDING_USD);
}
