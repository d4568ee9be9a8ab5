/** Queue, wake the gateway, launch, and wait for the models. Each call does what it can at once, and never sleeps. */
import { clamp } from "es-toolkit";
import { RunError } from "../base/errors.ts";
import { DAY_MS, MINUTE_MS } from "../base/time.ts";
import { readLedger, usageOf } from "../budget/ledger.ts";
import type { Gateway } from "../run/gateway-protocol.ts";
import type { Ec2Host } from "../run/host-port.ts";
import type { Run } from "../run/run.ts";
import { runKey } from "../store/keys.ts";
import { putOnce } from "../store/update.ts";
import { GpuUnavailable, hostedModels } from "./host.ts";
import { gpuBudget, launchInstance } from "./launch.ts";
import { trimReservation } from "./money.ts";
import { isAwake, stillMissing } from "./readiness.ts";
import { endRental } from "./release.ts";
import { changeRental, changeRentals, findRental, isNext, isOverdue, type Rental, readRentals } from "./rentals.ts";

/** What the run is waiting for, and when to look again. */
export interface Wait {
  phase: string;
  seconds: number;
}

const MAX_QUEUE_MS = DAY_MS;
const MAX_LAUNCH_MS = 15 * MINUTE_MS;
const MAX_BOOT_MS = 30 * MINUTE_MS;
/** Beyond its wait, for a step that Lambda throttles. */
const LATENESS_MS = 30 * MINUTE_MS;

/** Each look costs nine of the execution's history events, so they grow rarer as the wait grows longer. */
const pause = (waitedMs: number, least: number, most: number): number =>
  Math.round(clamp(waitedMs / 4000, least, most));

async function wake(gateway: Gateway, waitedMs: number): Promise<Wait | undefined> {
  if (await isAwake(gateway)) return undefined;
  if (waitedMs < MAX_LAUNCH_MS) return { phase: "Waking the gateway", seconds: pause(waitedMs, 15, 120) };
  throw new GpuUnavailable("The gateway function did not wake within 15 minutes. Run the task again.");
}

export async function reachOwnHost({ ports, ref }: Run, gateway: Gateway): Promise<Wait | undefined> {
  const since = await putOnce(ports.records, runKey(ref.runId, "waking", ref.attempt), ports.now());
  return wake(gateway, ports.now() - since);
}

async function join(run: Run, host: Ec2Host): Promise<void> {
  const { records, now } = run.ports;
  const { runId, attempt } = run.ref;
  const ledger = await readLedger(records, runId);
  if (ledger.attempt !== attempt) throw new RunError("The run was stopped.");
  // An earlier attempt whose end went unnoticed holds both a place and this run's money.
  for (const rental of await readRentals(records)) {
    if (rental.attempt === attempt || rental.endedAt) continue;
    if (rental.runId === runId || isOverdue(rental, now())) await endRental(run.ports, host.instances, rental);
  }
  if (await findRental(records, attempt)) return;
  // Models that fit no instance, or a cap that pays for none, are refused before any time in the queue.
  (await gpuBudget(run, host))(await readLedger(records, runId));
  const rental = { runId, attempt, queuedAt: now(), aliveUntil: now() + LATENESS_MS, refusals: 0 };
  await changeRentals(records, (all) =>
    all.some((other) => other.attempt === attempt) ? undefined : [...all, rental],
  );
}

const queuePause = ({ queuedAt }: Rental, now: number) => pause(now - queuedAt, 30, 1800);

async function takeTurn({ ports, ref }: Run, { maxGpus }: Ec2Host): Promise<Rental> {
  const now = ports.now();
  const rental = await changeRental(ports.records, ref.attempt, (mine, all) => {
    if (mine.endedAt || mine.launch) return undefined;
    const seatedAt = mine.seatedAt ?? (isNext(mine, all, maxGpus, now) ? now : undefined);
    return { seatedAt, aliveUntil: now + queuePause(mine, now) * 1000 + LATENESS_MS };
  });
  if (!rental || rental.endedAt)
    throw new GpuUnavailable("The run's GPU was ended before it was ready. Run the task again.");
  return rental;
}

function queue(rental: Rental, now: number): Wait {
  if (now - rental.queuedAt < MAX_QUEUE_MS) {
    return { phase: "Waiting for another run's GPU", seconds: queuePause(rental, now) };
  }
  throw new GpuUnavailable(
    "Other runs held every GPU for 24 hours. Run the task again, or deploy with a higher maxGpus.",
  );
}

async function launch(run: Run, host: Ec2Host, waitedMs: number): Promise<Wait | undefined> {
  const asleep = await wake(host.gateway, waitedMs);
  if (asleep) return asleep;
  const cause = await launchInstance(run, host);
  if (!cause) return undefined;
  if (waitedMs < MAX_LAUNCH_MS) return { phase: "Waiting for EC2 to have a GPU", seconds: pause(waitedMs, 60, 120) };
  throw new GpuUnavailable(cause);
}

async function boot(run: Run, host: Ec2Host): Promise<Wait | undefined> {
  const { records, now } = run.ports;
  const { instance, launch, endedAt } = (await findRental(records, run.ref.attempt)) ?? {};
  if (!instance || !launch || endedAt) throw new RunError("The run was stopped.");
  const missing = await stillMissing(host.gateway, instance.address, hostedModels(run));
  if (!missing) {
    await trimReservation(records, run.ref, launch);
    const studentCalls = usageOf(await readLedger(records, run.ref.runId)).student.calls;
    await changeRental(records, run.ref.attempt, ({ ready }) => ({ ready: ready ?? { at: now(), studentCalls } }));
    return undefined;
  }

  const log = `For its log, run: aws ec2 get-console-output --instance-id ${instance.id}`;
  if (now() > launch.deadline - MINUTE_MS) {
    throw new GpuUnavailable(`The GPU's time ran out, and ${missing}. Raise maxCostUsd, or the stack's maxGpuHours.`);
  }
  if ((await host.instances.list(run.ref.attempt)).some(({ id, gone }) => id === instance.id && gone)) {
    throw new GpuUnavailable(`The GPU instance ended while it was being set up. ${log}`);
  }
  if (now() - launch.at > MAX_BOOT_MS) throw new GpuUnavailable(`After 30 minutes, ${missing}. ${log}`);
  return { phase: `Starting a ${launch.type} and pulling the models`, seconds: pause(now() - launch.at, 20, 45) };
}

export async function acquireGpu(run: Run, host: Ec2Host): Promise<Wait | undefined> {
  await join(run, host);
  const rental = await takeTurn(run, host);
  const now = run.ports.now();
  if (!rental.seatedAt) return queue(rental, now);
  const delay = rental.instance ? undefined : await launch(run, host, now - rental.seatedAt);
  return delay ?? boot(run, host);
}
