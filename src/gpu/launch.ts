/** One pass over the instance types and zones. */
import { uniq } from "es-toolkit";
import { RunError } from "../base/errors.ts";
import { dollars } from "../base/format.ts";
import { hashOf } from "../base/hash.ts";
import { HOUR_MS } from "../base/time.ts";
import type { Ledger } from "../budget/ledger.ts";
import type { Ec2Host, LaunchError } from "../run/host-port.ts";
import { budgetFacts, type Run } from "../run/run.ts";
import { GpuUnavailable, hostedModels } from "./host.ts";
import { MIN_RENTAL_MS, POWER_OFF_MS, reserveGpu, usdPerHour } from "./money.ts";
import { changeRental, type Launch, type Rental } from "./rentals.ts";
import { gpuShareUsd } from "./share.ts";
import { type GpuType, typesFor } from "./sizing.ts";

const NO_CAPACITY = /^(Insufficient\w*Capacity|InsufficientFreeAddressesInSubnet)$/;
const NOT_OFFERED = /^Unsupported$/;
const NO_QUOTA = /^(Vcpu|Instance)LimitExceeded$/;

/** Decides the run's reservation from its ledger, and refuses one that would buy too little time. */
export async function gpuBudget(run: Run, host: Ec2Host): Promise<(ledger: Ledger) => number> {
  const facts = await budgetFacts(run);
  const types = typesFor(hostedModels(run));
  const hourly = usdPerHour(types[0], host);
  const leastUsd = (hourly * MIN_RENTAL_MS) / HOUR_MS;
  const mostUsd = host.maxGpuHours * Math.max(...types.map((type) => usdPerHour(type, host)));
  return (ledger) => {
    const shareUsd = gpuShareUsd(facts, ledger);
    if (shareUsd >= leastUsd) return Math.min(shareUsd, mostUsd);
    throw new GpuUnavailable(
      `maxCostUsd (${dollars(run.task.maxCostUsd)}) leaves ${dollars(shareUsd)} for the GPU, too little to start one. ` +
        `A ${types[0].name} costs ${dollars(hourly)} an hour, and a run needs at least 15 minutes of it. Raise maxCostUsd.`,
    );
  };
}

function offers(types: GpuType[], host: Ec2Host, reservedUsd: number) {
  return types.flatMap((type) => {
    const hourly = usdPerHour(type, host);
    const paidMs = Math.min(host.maxGpuHours, reservedUsd / hourly) * HOUR_MS;
    if (type !== types[0] && paidMs < MIN_RENTAL_MS) return [];
    const limitedBy: Launch["limitedBy"] = reservedUsd < host.maxGpuHours * hourly ? "maxCostUsd" : "maxGpuHours";
    return host.subnets.map((subnet) => ({ type: type.name, subnet, usdPerHour: hourly, paidMs, limitedBy }));
  });
}

function explain(refusals: LaunchError[], types: GpuType[]): { cause: string; mayPass: boolean } {
  const [{ name, vcpus }] = types as [GpuType];
  const names = types.map((type) => type.name).join(", ");
  const quota = refusals.filter(({ code }) => NO_QUOTA.test(code));
  if (refusals.some(({ code }) => NO_CAPACITY.test(code))) {
    const fix = "Run the task again later, or deploy in another region.";
    return { cause: `EC2 has no capacity for ${names} in the stack's zones. ${fix}`, mayPass: true };
  }
  if (quota.length === 0) {
    const fix = "Deploy in another region, or with ollamaHost.";
    return { cause: `EC2 does not offer ${names} in the stack's zones. ${fix}`, mayPass: false };
  }
  const limit = /vCPU limit of (\d+)/.exec(quota[0]?.message ?? "")?.[1];
  const tooLow = Number(limit) < vcpus;
  return {
    cause:
      `The account's quota for GPU instances ${tooLow ? `is ${limit} vCPUs` : "is in use"}, and a ${name} needs ${vcpus}. ` +
      'Raise "Running On-Demand G and VT instances" in Service Quotas: aws service-quotas ' +
      `request-service-quota-increase --service-code ec2 --quota-code L-DB2E81BA --desired-value ${vcpus + (tooLow ? 0 : Number(limit ?? vcpus))}`,
    // The last run's instance may still be shutting down.
    mayPass: !tooLow,
  };
}

/** Asks EC2 for what the rental has written down. Any number of steps can do so, and get the one instance. */
async function askEc2(run: Run, host: Ec2Host, { refusals }: Rental, launch: Launch): Promise<LaunchError | undefined> {
  const { records } = run.ports;
  const { attempt } = run.ref;
  const { type, subnet, deadline } = launch;
  const models = uniq(hostedModels(run).map((spec) => spec.model));
  const token = hashOf([run.ref, refusals]).slice(0, 64);
  const answer = await host.instances.launch({ token, attempt, type, subnet, deadline, models });
  if ("refusal" in answer) {
    await changeRental(records, attempt, (rental) =>
      rental.refusals === refusals && !rental.instance ? { refusals: refusals + 1, launch: undefined } : undefined,
    );
    return answer.refusal;
  }
  const rental = await changeRental(records, attempt, (rental) =>
    rental.endedAt || rental.instance ? undefined : { instance: answer, launch },
  );
  // The run was stopped meanwhile, or a twin of this step was refused here and went on to another zone.
  if (rental?.instance?.id !== answer.id) await host.instances.terminate(answer.id);
  return undefined;
}

/** Returns why there is no instance yet, if that may pass. */
export async function launchInstance(run: Run, host: Ec2Host): Promise<string | undefined> {
  const { records, now } = run.ports;
  const types = typesFor(hostedModels(run));
  const choices = offers(types, host, await reserveGpu(records, run.ref, await gpuBudget(run, host)));
  const refusals: LaunchError[] = [];
  while (refusals.length < choices.length) {
    const rental = await changeRental(records, run.ref.attempt, ({ launch, endedAt, refusals }) => {
      const choice = choices[refusals % choices.length];
      if (launch || endedAt || !choice) return undefined;
      const { paidMs, ...offer } = choice;
      const at = now();
      return { launch: { ...offer, at, deadline: Math.floor(at + paidMs - POWER_OFF_MS) } };
    });
    if (!rental?.launch || rental.endedAt) throw new RunError("The run was stopped.");
    const refusal = rental.instance ? undefined : await askEc2(run, host, rental, rental.launch);
    if (!refusal) return undefined;
    if (![NO_CAPACITY, NOT_OFFERED, NO_QUOTA].some((kind) => kind.test(refusal.code))) {
      throw new GpuUnavailable(`EC2 refused to launch a ${rental.launch.type} (${refusal.code}): ${refusal.message}`);
    }
    refusals.push(refusal);
  }
  const { cause, mayPass } = explain(refusals, types);
  if (mayPass) return cause;
  throw new GpuUnavailable(cause);
}
