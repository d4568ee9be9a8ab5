/** Regret: the best candidate's true accuracy less the chosen one's. */
import { mean, range } from "es-toolkit";
import { resampleWinner, tallyWins } from "../../src/optimizers/espo/bootstrap.ts";
import { nextRung, type Rung, searchRows } from "../../src/optimizers/espo/racing.ts";
import { type EspoSettings, espoSettings } from "../../src/optimizers/espo/settings.ts";
import { baselineOf, rank } from "../../src/run/candidate.ts";
import { accuracyOf, gaussian, rowsOf, scoresOf } from "./student.ts";

const TRIALS = 2000;

/** The calls of the Race, PickResampleWinners and TallyWins steps, with no stores between them. */
function select(settings: EspoSettings, scores: number[][], rows: number, seed: number) {
  const scored = ({ candidates, rows }: Rung) =>
    candidates.map((id) => ({
      ...baselineOf(""),
      id,
      length: 0,
      scores: scores[Number(id.slice(1))]?.slice(0, rows) ?? [],
    }));
  let heat: Rung = { candidates: scores.map((_, place) => `c${place}`), rows: searchRows(settings, rows) };
  let calls = heat.candidates.length * heat.rows;
  for (;;) {
    const next = nextRung({ ...heat, candidates: rank(scored(heat)).map(({ id }) => id) }, rows);
    if (!next) break;
    calls += next.candidates.length * (next.rows - heat.rows);
    heat = next;
  }
  const finalists = scored({ ...heat, candidates: heat.candidates.toSorted() });
  const winners = range(settings.resamples).map((resample) => resampleWinner(finalists, seed, resample));
  return { chosen: Number(tallyWins(finalists, winners).winner.slice(1)), calls };
}

/** Ten candidates whose true accuracy is 72% with a deviation of 4 points. */
export function regretOf(name: EspoSettings["name"], rows: number): { regret: number; calls: number } {
  const settings = espoSettings.parse({ name });
  const trials = range(TRIALS).map((trial) => {
    const gauss = gaussian("selection", trial);
    const skills = range(10).map(() => 0.583 + 0.119 * gauss());
    const difficulties = rowsOf(rows, gauss);
    const { chosen, calls } = select(
      settings,
      skills.map((skill) => scoresOf(skill, difficulties, gauss)),
      rows,
      trial,
    );
    return { regret: accuracyOf(Math.max(...skills)) - accuracyOf(skills[chosen] ?? 0), calls };
  });
  return { regret: mean(trials.map(({ regret }) => regret)), calls: Math.max(...trials.map(({ calls }) => calls)) };
}
