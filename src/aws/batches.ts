import { findOpenOrder } from "../batch/batch-records.ts";
import { restateCost } from "../batch/cancel.ts";
import { settleMonth } from "../budget/month.ts";
import type { RunRef } from "../run/ports.ts";
import type { CloudPorts } from "./ports.ts";

/** For an attempt that has ended. What is left open, the sweep takes up. */
export async function windUpInCloud(ports: CloudPorts, ref: RunRef): Promise<void> {
  if (!ports.windUpBatch || !(await findOpenOrder(ports.records, ref.runId))) return;
  await ports.windUpBatch(ref);
  await restateCost(ports, ref.runId);
  await settleMonth(ports.records, ref, ports.now());
}
