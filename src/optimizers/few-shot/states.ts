import { range } from "es-toolkit";
import { collectDemos, readPoolRows } from "../../demos/collect.ts";
import { costOfDemos } from "../../demos/cost.ts";
import { withDemos } from "../../demos/program.ts";
import { assignCandidateIds, NO_DEMOS_NOTE, readRanked, recordRound, recordSelection } from "../../demos/rounds.ts";
import type { DemoSet } from "../../demos/text.ts";
import { STARTING_CANDIDATE_ID } from "../../run/candidate.ts";
import type { StateHandler } from "../../run/state-handler.ts";
import { readCandidates } from "../../scoring/candidates.ts";
import { fewShotSettings } from "./settings.ts";

type Facts = { demos: DemoSet };

const bootstrap: StateHandler = async (run) => {
  const settings = fewShotSettings.parse(run.task.optimizer);
  const demos = await run.withFacts<Facts>().once("demos", async () => {
    run.ports.report({ type: "phase", phase: "Collecting examples" });
    const rows = await readPoolRows(run);
    return collectDemos(run, rows, settings, { ...settings, rowIndexes: range(rows.length) }, "few-shot");
  });
  await run.record("addedCost", costOfDemos(run.task, [demos]));

  const entry = { prompt: withDemos(run.task, demos), origin: "few-shot", parents: [STARTING_CANDIDATE_ID], round: 0 };
  const { ids, candidates } = assignCandidateIds(await readCandidates(run, 0), demos.flat().length > 0 ? [entry] : []);
  await recordRound(run, 0, {
    generation: { candidates, refused: [] },
    wave: { label: "Scoring the prompt with examples", split: "validation", candidates: ids, rows: run.search.rows },
  });
  return {};
};

/** As in DSPy, the prompt with demos wins whatever its score. The test then decides whether it should be used. */
const selectWinner: StateHandler = async (run) => {
  const hasNoDemos = (await run.withFacts<Facts>().need("demos")).flat().length === 0;
  const winner = (await readRanked(run)).find(({ id }) => id !== STARTING_CANDIDATE_ID);
  await recordSelection(run, winner, hasNoDemos && !(await run.exhausted("reflection")) ? [NO_DEMOS_NOTE] : []);
  return {};
};

export const HANDLERS = { Bootstrap: bootstrap, Select: selectWinner };
