import { type BudgetFacts, minimumCap } from "../budget/caps.ts";
import { type Ledger, roomLeft } from "../budget/ledger.ts";
import { typicalCostUsd } from "../forecast/forecast.ts";

/** Keeps rounding from taking the ledger past the cap, which would refuse even free calls. */
const ROUNDING_USD = 1e-6;

/** What the cap leaves for a GPU. Paid models keep twice their forecast, up to half, and never less than one pass. */
export function gpuShareUsd(facts: BudgetFacts, ledger: Ledger): number {
  const room = roomLeft({ usd: facts.task.maxCostUsd, calls: 0 }, ledger, Object.values(ledger.leases)).usd;
  const leastUsd = minimumCap(facts).usd;
  const modelsUsd = Math.max(leastUsd, Math.min(2 * typicalCostUsd(facts) + leastUsd, room / 2));
  return Math.max(0, room - modelsUsd - ROUNDING_USD);
}
