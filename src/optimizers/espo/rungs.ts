import type { Run } from "../../run/run.ts";
import { espoFacts } from "./facts.ts";
import type { Rung } from "./racing.ts";

/** The rungs so far. The first is the population that the last round left. */
export async function readRungs(run: Run, round: number): Promise<Rung[]> {
  const rungs = [{ candidates: (await espoFacts(run).need(`population#${round}`)).ranked, rows: run.search.rows }];
  for (;;) {
    const rung = await espoFacts(run).find(`heat#${rungs.length}`);
    if (!rung) return rungs;
    rungs.push(rung);
  }
}
