/**
 * Terminates GPU instances: from the workflow, when an execution ends, and in the sweep. The instance's own shutdown
 * timer is a fourth safeguard. These functions are safe to repeat and to run concurrently.
 */
import { uniq } from "es-toolkit";
import { updateEndedRunCost } from "../results/result-file.ts";
import type { Instances } from "../run/host-port.ts";
import type { Ports } from "../run/ports.ts";
import { findRun } from "../run/status.ts";
import { settleGpu } from "./money.ts";
import { changeRental, changeRentals, findRental, isOverdue, type Rental, readRentals } from "./rentals.ts";

type ReleasePorts = Pick<Ports, "records" | "files" | "now">;

/** Runs `work` on every item before throwing any error, so that one failure leaves no other instance running. */
async function forAll<T>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  const failure = (await Promise.allSettled(items.map(work))).find((outcome) => outcome.status === "rejected");
  if (failure) throw failure.reason;
}

/**
 * Terminates the instance, and then ends the rental and settles its cost. If EC2 does not accept the termination, the
 * rental still counts towards `maxGpus` and keeps its reservation.
 */
export async function endRental({ records, now }: ReleasePorts, instances: Instances, rental: Rental): Promise<void> {
  const { attempt, instance, launch, endedAt } = rental;
  if (launch && !endedAt) {
    // Prefer the stored id, as EC2 may not list a new instance yet. The id is missing if the launch handler crashed.
    const ids = instance ? [instance.id] : (await instances.list(attempt)).map(({ id }) => id);
    await forAll(ids, (id) => instances.terminate(id));
  }
  const ended = await changeRental(records, attempt, (current) => (current.endedAt ? undefined : { endedAt: now() }));
  if (!ended?.endedAt) return;
  if (ended.instance && !instance) await instances.terminate(ended.instance.id);
  await settleGpu(records, ended, ended.endedAt);
}

/** Ends the rental of an execution that has ended. After an abort or a timeout, the workflow's Catch does not run. */
export async function endRentalOfAttempt(ports: ReleasePorts, instances: Instances, attempt: string): Promise<void> {
  const rental = await findRental(ports.records, attempt);
  if (!rental) return;
  await endRental(ports, instances, rental);
  await updateEndedRunCost(ports, rental.runId);
}

async function sweepRental(ports: ReleasePorts, instances: Instances, rental: Rental): Promise<void> {
  const { records, now } = ports;
  const run = await findRun(records, rental.runId);
  const running = run?.status === "running" && run.attempt === rental.attempt;
  if (running && !isOverdue(rental, now())) return;
  await endRental(ports, instances, rental);
  if (running) return;
  await updateEndedRunCost(ports, rental.runId);
  await changeRentals(records, (all) => all.filter(({ attempt }) => attempt !== rental.attempt));
}

/** Terminates every instance that is past its deadline or has no running attempt, and returns their ids. */
export async function sweepGpus(ports: ReleasePorts, instances: Instances): Promise<string[]> {
  const ended: string[] = [];
  const terminate = async (id: string) => {
    await instances.terminate(id);
    ended.push(id);
  };
  // List instances first. A rental is stored before its instance exists, so no new instance is mistaken for an orphan.
  const live = (await instances.list()).filter(({ gone }) => !gone);
  const jobs = [
    // This job uses only the deadline tag, so it works even when DynamoDB is unavailable.
    () => forAll(live, async ({ id, deadline }) => (deadline > ports.now() ? undefined : terminate(id))),
    async () => {
      const open = (await readRentals(ports.records)).filter(({ endedAt }) => !endedAt);
      const orphans = live.filter(
        ({ id, attempt }) => !open.some((rental) => rental.attempt === attempt && (rental.instance?.id ?? id) === id),
      );
      await forAll(orphans, ({ id }) => terminate(id));
    },
    async () =>
      forAll(await readRentals(ports.records), (rental) => sweepRental(ports, { ...instances, terminate }, rental)),
  ];
  await forAll(jobs, (job) => job());
  return uniq(ended);
}
