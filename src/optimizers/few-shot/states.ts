import { range } from "es-toolkit";
import { collectDemos, readPoolRows } from "../../demos/collect.ts";
import { costOfDemos } from "../../demos/cost.ts";
import { withDemos } from "../../demos/program.ts";
import { admit, NO_DEMOS, openRound, readRanked, select } from "../../demos/rounds.ts";
import type { DemoSet } from "../../demos/text.ts";
import { BASELINE } from "../../run/candidate.ts";
import type { StateHandler } from "../../run/state-handler.ts";
import { readCandidates } from "../../scoring/candidates.ts";
import { fewShotSettings } from "./settings.ts";

type Facts = { demos: DemoSet };

const bootstrap: StateHandler = async (run) => {
  const settings = fewShotSettings.parse(run.task.optimizer);
  const demos = await run.withFacts<Facts>().once("demos", async () => {
    run.ports.report({ type: "phase", phase: "Collecting examples" });
    const rows = await readPoolRows(run);
    return collectDemos(run, rows, settings, { ...settings, places: range(rows.length) }, "few-shot");
  });
  await run.record("addedCost", costOfDemos(run.task, [demos]));

  const entry = { prompt: withDemos(run.task, demos), origin: "few-shot", parents: [BASELINE], round: 0 };
  const { ids, candidates } = admit(await readCandidates(run, 0), demos.flat().length > 0 ? [entry] : []);
  await openRound(run, 0, {
    generation: { candidates, refused: [] },
    wave: { label: "Scoring the prompt with examples", split: "validation", candidates: ids, rows: run.search.rows },
  });
  return {};
};

/** As in DSPy, the prompt with demos wins whatever its score. The test then decides whether it should be used. */
const selectWinner: StateHandler = async (run) => {
  const hasNoDemos = (await run.withFacts<Facts>().need("demos")).flat().length === 0;
  const winner = (await readRanked(run)).find(({ id }) => id !== BASELINE);
  await select(run, winner, hasNoDemos && !(await run.exhausted("reflection")) ? [NO_DEMOS] : []);
  return {};
};

export const HANDLERS = { Bootstrap: bootstrap, Select: selectWinner };
