/** Scores entrants through a run's own caller, so an evaluation has the same cap, retries and stored replies. */
import { randomUUID } from "node:crypto";
import { compact, omit, sumBy, uniqBy } from "es-toolkit";
import { InputError, RunError } from "../../src/base/errors.ts";
import { dollars } from "../../src/base/format.ts";
import { hashOf } from "../../src/base/hash.ts";
import { DAY_MS } from "../../src/base/time.ts";
import { oneScore } from "../../src/budget/judging.ts";
import { changeLedger, readLedger, reclaimLeases, usageOf } from "../../src/budget/ledger.ts";
import { withCaller } from "../../src/calls/caller.ts";
import { checkModels } from "../../src/calls/check-models.ts";
import { estimateCallCosts } from "../../src/forecast/estimate.ts";
import { runOf } from "../../src/lifecycle/open-run.ts";
import type { Row } from "../../src/metrics/row.ts";
import { type ResultUsage, resultUsage } from "../../src/results/result.ts";
import type { Ports } from "../../src/run/ports.ts";
import { preflightCustomMetrics } from "../../src/scoring/external-graders.ts";
import { scoreRows, studentCallsFor } from "../../src/scoring/score-rows.ts";
import type { RowScore } from "../../src/scoring/scores.ts";
import { taskKey } from "../../src/store/keys.ts";
import { updateRecord } from "../../src/store/update.ts";
import { locationOfModel, modelsOf } from "../../src/task/models-of.ts";
import type { LoadedTask, Task } from "../../src/task/task.ts";
import { definitionOf } from "../../src/versions/versions.ts";
import type { Entrant } from "./entrants.ts";

export interface Scoring {
  /** For each entrant, a score for each row. */
  scores: RowScore[][];
  /** When the first of its calls was made. */
  startedAt: number;
  usage: ResultUsage;
  warnings: string[];
}

const specsOf = (task: Task, entrants: Entrant[]) =>
  uniqBy(
    entrants.flatMap(({ student }) => modelsOf({ ...task, student, reflection: undefined })),
    hashOf,
  );

function refuseSmallCap({ task, places }: LoadedTask, entrants: Entrant[], rows: Row[]): void {
  const each = entrants.map(({ prompt, student }) =>
    oneScore(task, estimateCallCosts({ ...task, prompt, student }, student, rows)),
  );
  const total = (key: "usd" | "calls") => sumBy(each, (score) => score[key]) * rows.length * task.optimizer.samples;
  const fix = "Raise it, or use fewer rows with maxRows.";
  if (total("usd") > task.maxCostUsd) {
    const cause = `The cap is ${dollars(task.maxCostUsd)}, and this evaluation may cost about ${dollars(total("usd"))}.`;
    throw new InputError([{ ...places.maxCostUsd, cause, fix }]);
  }
  if (task.maxCalls !== undefined && total("calls") > task.maxCalls) {
    throw new InputError([
      {
        ...places.maxCalls,
        cause: `maxCalls is ${task.maxCalls}, and this evaluation takes ${total("calls")} calls.`,
        fix,
      },
    ]);
  }
}

/** The same evaluation resumes while its replies are fresh. Any other starts anew, so all sides are of one age. */
async function openEvaluation({ task, places }: LoadedTask, entrants: Entrant[], rows: Row[], ports: Ports) {
  const sides = entrants.map(({ prompt, student }) => definitionOf({ ...task, student }, prompt));
  const content = hashOf([
    sides,
    specsOf(task, entrants).map((spec) => ports.models.serverOf?.(spec) ?? null),
    task.metric,
    task.extract,
    task.optimizer.samples,
    rows.map((row) => omit(row, ["source"])),
  ]);
  const freshMs = DAY_MS * task.reuseRepliesDays;
  const now = ports.now();
  const key = taskKey(task.name, "evaluation", content);
  const startedAt =
    (await updateRecord<number>(ports.records, key, (at) =>
      at !== undefined && now - at < freshMs ? undefined : now,
    )) ?? now;

  const ref = { runId: `eval-${hashOf([task.name, content, startedAt])}`, attempt: randomUUID() };
  await reclaimLeases(ports.records, ref.runId, Number.POSITIVE_INFINITY);
  await changeLedger(ports.records, ref.runId, (ledger) => ({ ...ledger, attempt: ref.attempt }));
  // The caller reads the task's cap from a snapshot. Nothing here reflects, searches or is versioned.
  const snapshot = {
    task: { ...task, reflection: task.student },
    places,
    standing: { promptFile: "", changes: 0 },
    rows: { train: 0, validation: 0, test: rows.length, mustPass: 0 },
    costs: estimateCallCosts(task, task.student, rows),
    notes: [],
  };
  return { run: runOf(ref, ports, snapshot), startedAt };
}

/** The caller holds the task's lock. */
export async function scoreEntrants(
  loaded: LoadedTask,
  entrants: Entrant[],
  rows: Row[],
  ports: Ports,
): Promise<Scoring> {
  const { task, places } = loaded;
  refuseSmallCap(loaded, entrants, rows);
  await preflightCustomMetrics(task, ports);
  const warnings = await checkModels(ports, specsOf(task, entrants), (spec) => {
    if (spec === task.student) return places.student;
    return entrants.some(({ student }) => student === spec)
      ? { file: "--student" }
      : locationOfModel(task, places, spec);
  });

  const { run, startedAt } = await openEvaluation(loaded, entrants, rows, ports);
  const { concurrency } = task;
  const scores: RowScore[][] = [];
  const options = { purpose: "test", concurrency, expectedCalls: studentCallsFor(task, rows.length) } as const;
  await withCaller(run, options, async (callModel) => {
    for (const { label, prompt, student } of entrants) {
      ports.report({ type: "phase", phase: `Scoring ${label}`, total: rows.length });
      const pairs = rows.map((row) => ({ prompt, row, isProposal: false }));
      const scored = await scoreRows(run, pairs, { callModel, concurrency, task: { ...task, student } });
      ports.signal.throwIfAborted();
      if (scored.fault) throw scored.fault;
      if (scored.capReached) {
        throw new RunError(
          "The cap was reached before every row had a score. Raise it, and the same command goes on from here.",
        );
      }
      scores.push(compact(scored.scores));
    }
  });
  return { scores, startedAt, warnings, usage: resultUsage(usageOf(await readLedger(ports.records, run.ref.runId))) };
}
