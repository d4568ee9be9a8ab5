/** Asks judges and custom metrics. One that gives no score is tried again, and then the run fails: no row is dropped. */

import { backoffMs } from "../base/backoff.ts";
import { OutOfTime, RunError } from "../base/errors.ts";
import type { RunRef } from "../base/run-ref.ts";
import { ownReplyKey, sharedReplyKey } from "../budget/replies.ts";
import type { CallModel } from "../calls/caller.ts";
import { customName, type MetricInput, MetricThrottled, readReturned } from "../metrics/custom.ts";
import type { ExtractedAnswer } from "../metrics/grade.ts";
import { judgeRequest, readRuling } from "../metrics/judge.ts";
import type { MetricResult } from "../metrics/metric.ts";
import { customMetricsOf, judgesOf, type PartSpec } from "../metrics/metrics.ts";
import { type CustomSpec, columnsFor, type JudgeSpec } from "../metrics/outside.ts";
import type { Row } from "../metrics/row.ts";
import { costOf, estimateTokens } from "../models/cost.ts";
import { MAX_REPLY_TOKENS, type ModelRequest, modelName } from "../models/model.ts";
import { requestKey } from "../models/request-key.ts";
import type { Ports } from "../run/ports.ts";
import type { Task } from "../task/task.ts";

/** A `Run` is one. */
export interface Scorer {
  ref: Pick<RunRef, "runId">;
  ports: Pick<Ports, "records" | "customMetrics" | "now" | "sleep" | "signal" | "deadline">;
}

const TRIES = 3;
const MAX_THROTTLES = 20;
const BACKOFF = { firstMs: 250, maxMs: 20_000, jitter: 0.5 };
/** At temperature 0, a new sample number would give the same reply. */
const RETRY_TEMPERATURE = 0.5;

type GraderInput = ExtractedAnswer & Pick<MetricInput, "steps">;

export async function externalScores(task: Task, row: Row, found: GraderInput, ask: CallModel, scorer: Scorer) {
  const marks = new Map<PartSpec, MetricResult>();
  const input: MetricInput = {
    ...found,
    expected: row.answer === "" ? null : row.answer,
    values: { ...task.constants, ...row.values },
    history: row.history ?? [],
  };
  let judgeUsd = 0;
  try {
    for (const spec of customMetricsOf(task.metric)) {
      const columns = spec.columns && { columns: columnsFor(spec, row) };
      marks.set(spec, { ...(await askCustom(spec, { ...input, ...columns }, scorer.ports)), answer: found.answer });
    }
    for (const judge of judgesOf(task.metric)) {
      const graded = judge.step === undefined ? found.answer : (found.steps?.[judge.step] ?? "");
      const { mark, usd } = await askJudge(judge, judgeRequest(judge, row, task.constants, graded), ask, scorer);
      marks.set(judge, { ...mark, answer: found.answer });
      judgeUsd += usd;
    }
  } catch (error) {
    if (error instanceof RunError) error.message = `${row.source}: The reply could not be scored. ${error.message}`;
    throw error;
  }
  return { marks, judgeUsd };
}

/**
 * Sample numbers count up from 0, and an unusable reply that was already stored is no try.
 * So a resumed run finds any good reply that it has paid for, and otherwise asks afresh.
 */
async function askJudge(judge: JudgeSpec, first: ModelRequest, ask: CallModel, { ports, ref }: Scorer) {
  let request = first;
  for (let tries = 1; ; ) {
    const reply = await ask(request, "judge");
    const mark = readRuling(judge, reply);
    if (!("fault" in mark)) return { mark, usd: costOf(judge.model, reply.tokens) };
    if (tries === TRIES) {
      throw new RunError(
        `The judge ${modelName(judge.model)} gave no grade in ${TRIES} tries: ${mark.fault}. ` +
          'Run the task again to resume with fresh tries, or change "metric.model".',
      );
    }
    request = nextRequest(request, judge, reply.stop === "cut-off");
    const key = requestKey(request);
    const stored = await ports.records.getMany([ownReplyKey(ref.runId, key), sharedReplyKey(key)]);
    if (stored.every((reply) => reply === undefined)) tries++;
  }
}

function nextRequest(request: ModelRequest, { model }: JudgeSpec, moreRoom: boolean): ModelRequest {
  const spec = { ...request.spec };
  if (spec.temperature !== undefined) spec.temperature = Math.max(spec.temperature, RETRY_TEMPERATURE);
  if (moreRoom) {
    const room = spec.contextTokens - estimateTokens(`${request.system}${request.messages[0]?.content}`);
    spec.maxTokens = Math.max(spec.maxTokens, Math.min(2 * model.maxTokens, MAX_REPLY_TOKENS, room));
  }
  return { ...request, spec, sample: request.sample + 1 };
}

function portFor(spec: CustomSpec, { customMetrics }: Scorer["ports"]) {
  if (!customMetrics) throw new RunError(`The custom metric ${customName(spec)} cannot run here.`);
  return customMetrics;
}

async function askCustom(spec: CustomSpec, input: MetricInput, ports: Scorer["ports"]): Promise<MetricResult> {
  const port = portFor(spec, ports);
  for (let [tries, waits] = [0, 0]; ; waits++) {
    if (ports.now() + spec.timeoutSeconds * 1000 + BACKOFF.maxMs > ports.deadline) {
      throw new OutOfTime("No time is left for another score.");
    }
    const result = await port.call(spec, input, ports.signal).then(readReturned, (error: Error) => {
      ports.signal.throwIfAborted();
      if (error instanceof RunError) throw error;
      return { fault: error.message, throttled: error instanceof MetricThrottled };
    });
    if (!("fault" in result)) return result;
    if (!("throttled" in result && result.throttled)) tries++;
    if (tries === TRIES || waits === MAX_THROTTLES) {
      throw new RunError(
        `The metric ${customName(spec)} gave no score in ${waits + 1} tries: ${result.fault.replace(/\.$/, "")}. ` +
          "Correct it, or run the task again to resume with fresh tries.",
      );
    }
    await ports.sleep(backoffMs(BACKOFF, waits), ports.signal);
  }
}

/** Finds a module that does not load, or a function that the stack does not allow, before anything is spent. */
export async function preflightCustomMetrics(task: Task, ports: Scorer["ports"]): Promise<void> {
  for (const spec of customMetricsOf(task.metric)) await portFor(spec, ports).preflight(spec, ports.signal);
}
