import { range } from "es-toolkit";
import { collectDemos, readPoolRows } from "../../demos/collect.ts";
import { costOfDemos } from "../../demos/cost.ts";
import { withDemos } from "../../demos/program.ts";
import { admit, NO_DEMOS, openRound, readRanked, select } from "../../demos/rounds.ts";
import type { DemoSet } from "../../demos/text.ts";
import type { Step } from "../../run/state-handler.ts";
import { readCandidates } from "../../scoring/candidates.ts";
import { BASELINE } from "../espo/population.ts";
import { searchRowsOf } from "../espo/rungs.ts";
import { fewShotSettings } from "./settings.ts";

type Facts = { demos: DemoSet };

const bootstrap: Step = async (run) => {
  const settings = fewShotSettings.parse(run.task.optimizer);
  const demos = await run.own<Facts>().once("demos", async () => {
    run.ports.report({ type: "phase", phase: "Collecting examples" });
    const rows = await readPoolRows(run);
    return collectDemos(run, rows, settings, { ...settings, places: range(rows.length) }, "few-shot");
  });
  await run.record("addedCost", costOfDemos(run.task, [demos]));

  const entry = { prompt: withDemos(run.task, demos), origin: "few-shot", parents: [BASELINE], round: 0 };
  const { ids, candidates } = admit(await readCandidates(run, 0), demos.flat().length > 0 ? [entry] : []);
  await openRound(run, 0, {
    generation: { candidates, refused: [] },
    wave: { label: "Scoring the prompt with examples", split: "validation", candidates: ids, rows: searchRowsOf(run) },
  });
  return {};
};

/** As in DSPy, the prompt with demos is the result whatever it scored. The test says whether to use it. */
const choose: Step = async (run) => {
  const none = (await run.own<Facts>().need("demos")).flat().length === 0;
  const winner = (await readRanked(run)).find(({ id }) => id !== BASELINE);
  await select(run, winner, none && !(await run.exhausted("reflection")) ? [NO_DEMOS] : []);
  return {};
};

export const STEPS = { Bootstrap: bootstrap, Select: choose };
