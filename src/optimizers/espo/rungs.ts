import type { Run } from "../../run/run.ts";
import { espoFacts } from "./facts.ts";
import type { Rung } from "./racing.ts";

/** Returns `first` and the later rungs that are recorded so far under `race`. */
export async function readRungs(run: Run, race: "heat" | `training-heat#${number}`, first: Rung): Promise<Rung[]> {
  const rungs = [first];
  for (;;) {
    const rung = await espoFacts(run).find(`${race}#${rungs.length}`);
    if (!rung) return rungs;
    rungs.push(rung);
  }
}

/** The first rung on the validation rows is the population that is left after the final round. */
export async function readValidationRungs(run: Run, finalRound: number): Promise<Rung[]> {
  const { ranked } = await espoFacts(run).need(`population#${finalRound}`);
  return readRungs(run, "heat", { candidates: ranked, rows: run.search.rows });
}
