import type { Run } from "../../run/run.ts";
import { espoFacts } from "./facts.ts";
import type { Rung } from "./racing.ts";

/** Returns the rungs so far. The first rung is the population that is left after the final round. */
export async function readRungs(run: Run, round: number): Promise<Rung[]> {
  const rungs = [{ candidates: (await espoFacts(run).need(`population#${round}`)).ranked, rows: run.search.rows }];
  for (;;) {
    const rung = await espoFacts(run).find(`heat#${rungs.length}`);
    if (!rung) return rungs;
    rungs.push(rung);
  }
}
