/** Measures regret: the true accuracy of the best candidate minus that of the chosen candidate. */
import { mean, range } from "es-toolkit";
import { nextValidationRung } from "../../src/optimizers/espo/adaptive/finals.ts";
import { resampleWinner, tallyWins } from "../../src/optimizers/espo/bootstrap.ts";
import { espoSearchRows, type Rung } from "../../src/optimizers/espo/racing.ts";
import { type EspoSettings, espoSettings } from "../../src/optimizers/espo/settings.ts";
import { rankCandidates, startingCandidate } from "../../src/run/candidate.ts";
import { accuracyOf, drawDifficulties, drawScores, seededNormal } from "./student.ts";

const TRIALS = 2000;

/** Chooses a winner as the Race, PickResampleWinners and TallyWins handlers do, but without the stores. */
function select(settings: EspoSettings, scores: number[][], rows: number, seed: number) {
  const scored = ({ candidates, rows }: Rung) =>
    candidates.map((id) => ({
      ...startingCandidate(""),
      id,
      length: 0,
      scores: scores[Number(id.slice(1))]?.slice(0, rows) ?? [],
    }));
  let rung: Rung = { candidates: scores.map((_, index) => `c${index}`), rows: espoSearchRows(settings, rows) };
  let calls = rung.candidates.length * rung.rows;
  for (;;) {
    const next = nextValidationRung({ ...rung, candidates: rankCandidates(scored(rung)).map(({ id }) => id) }, rows);
    if (!next) break;
    calls += next.candidates.length * (next.rows - rung.rows);
    rung = next;
  }
  const finalists = scored({ ...rung, candidates: rung.candidates.toSorted() });
  const winners = range(settings.resamples).map((resample) => resampleWinner(finalists, seed, resample));
  return { chosen: Number(tallyWins(finalists, winners).winner.slice(1)), calls };
}

/** Each trial has ten candidates. Their true accuracy is 72% on average, with a standard deviation of 4 points. */
export function regretOf(name: EspoSettings["name"], rows: number): { regret: number; calls: number } {
  const settings = espoSettings.parse({ name });
  const trials = range(TRIALS).map((trial) => {
    const normal = seededNormal("selection", trial);
    const skills = range(10).map(() => 0.583 + 0.119 * normal());
    const difficulties = drawDifficulties(rows, normal);
    const { chosen, calls } = select(
      settings,
      skills.map((skill) => drawScores(skill, difficulties, normal)),
      rows,
      trial,
    );
    return { regret: accuracyOf(Math.max(...skills)) - accuracyOf(skills[chosen] ?? 0), calls };
  });
  return { regret: mean(trials.map(({ regret }) => regret)), calls: Math.max(...trials.map(({ calls }) => calls)) };
}
