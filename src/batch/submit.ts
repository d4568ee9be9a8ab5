import { randomBytes } from "node:crypto";
import { countBy, omit } from "es-toolkit";
import { count } from "../base/format.ts";
import { capFor } from "../budget/caps.ts";
import { readLedger, reclaimLeases, roomLeft } from "../budget/ledger.ts";
import { reuseMsFor } from "../calls/stored-replies.ts";
import { MAX_BATCHES } from "../models/batches.ts";
import { ModelError } from "../models/model.ts";
import { type EvaluationPlan, purposeOf } from "../run/evaluation-plan.ts";
import { budgetFacts, type Run } from "../run/run.ts";
import { stepsOf } from "../task/program.ts";
import {
  type BatchRecord,
  closeBatch,
  itemId,
  openBatch,
  readBatchRecords,
  updateBatchRecord,
} from "./batch-records.ts";
import { pendingRequests } from "./pending-requests.ts";
import { batchesOf, exchange } from "./provider.ts";

const MAX_TRIES = 3;

function givenUpOn(orders: readonly BatchRecord[]): Set<string> {
  const tries = countBy(
    orders.flatMap((order) => (order.id ? order.items : [])),
    (item) => item.key,
  );
  const tired = Object.keys(tries).filter((key) => tries[key] === MAX_TRIES);
  return new Set([...tired, ...orders.flatMap((order) => order.rejected ?? [])]);
}

/** Sends the wave's next batch. False when there is none, and the shards have the rest. */
export async function submitNext(run: Run, wave: EvaluationPlan, waveName: string): Promise<boolean> {
  const { ports, ref, task } = run;
  const tag = `${ref.attempt}#${waveName}`;
  const earlier = (await readBatchRecords(run)).filter((order) => order.wave === tag);
  if (earlier.filter((order) => order.id).length >= MAX_BATCHES * stepsOf(task).length) return false;
  if (earlier.filter((order) => !order.id).length >= MAX_BATCHES) {
    throw new ModelError(`Anthropic did not take a batch in ${MAX_BATCHES} tries. Run the task again to resume.`);
  }

  await reclaimLeases(ports.records, ref.runId, ports.now());
  const purpose = purposeOf(wave);
  const cap = capFor(purpose, await budgetFacts(run));
  const ledger = await readLedger(ports.records, ref.runId);
  const leases = Object.values(ledger.leases);
  if (leases.some((lease) => lease.batch)) return true;
  const reuseMs = reuseMsFor(task, purpose);
  const room = roomLeft(cap, ledger, leases);
  const wanted = await pendingRequests(run, wave, { room, reuseMs, givenUp: givenUpOn(earlier) });
  if (wanted.length === 0) return false;

  const batches = await batchesOf(run);
  const items = wanted.map((one) => omit(one, ["request"]));
  const order: BatchRecord = { name: randomBytes(8).toString("hex"), wave: tag, sentAt: ports.now(), items, reuseMs };
  if (!(await openBatch(run, order, cap))) return true;

  const requests = new Map(wanted.map((one) => [itemId(order, one), one.request]));
  // A stop waits for the answer, as a batch can be cancelled only by its id.
  const unstoppable = { ...exchange(run), signal: new AbortController().signal };
  const id = await batches.submit(task.student, requests, unstoppable).catch(async (error) => {
    if (error instanceof ModelError) await closeBatch(run, order, {});
    throw error;
  });
  await updateBatchRecord(run, order, { id });
  ports.report({ type: "notice", text: `Waiting for the batch ${id}, of ${count(items.length, "request")}.` });
  return true;
}
