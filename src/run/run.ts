import { RunError } from "../base/errors.ts";
import type { RunRef } from "../base/run-ref.ts";
import type { BudgetFacts, Purpose, SearchProfile } from "../budget/caps.ts";
import type { Amount } from "../budget/usage.ts";
import type { Row } from "../metrics/row.ts";
import { runKey } from "../store/keys.ts";
import { putOnce } from "../store/update.ts";
import type { RowSet } from "../task/task.ts";
import type { Promotion } from "../versions/promotion.ts";
import type { Generation } from "./candidate.ts";
import { type Diagnosis, noDiagnosis } from "./diagnosis.ts";
import type { EvaluationPlan } from "./evaluation-plan.ts";
import type { Ports } from "./ports.ts";
import { readRows, type Snapshot } from "./snapshot.ts";

export interface Selection {
  winner: string;
  wins: Record<string, number>;
  /** What the optimizer has to tell the user. */
  notes?: string[];
}

/** What steps decide. Each fact is written once, so a step that runs again cannot change the run's course. */
type SharedFacts = {
  warnings: string[];
  /** Dollars for a student call, measured on the starting prompt. */
  studentCost: number;
  /** Likewise, for judging one reply. */
  judgeCost: number;
  /** Likewise, for the largest demos that a candidate may hold. */
  addedCost: number;
  /** Recorded only by an optimizer that diagnoses errors. The result and the report show it. */
  diagnosis: Diagnosis;
  startingVersion: number;
  selection: Selection;
  /** Which of its task's looks at the test rows this run takes. */
  look: number;
  /** The same, unless the run repeated a comparison and got other scores. */
  confirmedLook: number;
  promotion: Promotion;
  /** How many test rows the budget pays for. */
  testRows: number;
} & Record<`generation#${number}`, Generation> &
  /** What the round's `planned` wave scores. */
  Record<`wave#${number}`, EvaluationPlan> &
  Record<`exhausted#${Purpose}`, true> &
  /** What a worker of this attempt could not get past. */
  Record<`failure#${string}`, { name: string; message: string }>;

/** How much a run may spend on one purpose, and for how long. */
export interface Allowance {
  cap: Amount;
  /** No call starts after this time. */
  until: number;
}

/** What a run needs from the optimizers and the GPU, which this folder may not import. lifecycle/open-run.ts supplies it. */
export interface RunRules {
  search: SearchProfile;
  allowanceFor(run: Run, purpose: Purpose): Promise<Allowance>;
}

/** A handler's view of its run: the frozen task, the ports, and the facts recorded so far. */
export class Run<Facts = SharedFacts> {
  readonly ref: RunRef;
  readonly ports: Ports;
  readonly snapshot: Snapshot;
  readonly #rules: RunRules;

  constructor(ref: RunRef, ports: Ports, snapshot: Snapshot, rules: RunRules) {
    this.ref = ref;
    this.ports = ports;
    this.snapshot = snapshot;
    this.#rules = rules;
  }

  /** The same run, typed for the facts that an optimizer keeps for itself. */
  withFacts<Own>(): Run<Own> {
    return new Run(this.ref, this.ports, this.snapshot, this.#rules);
  }

  get search(): SearchProfile {
    return this.#rules.search;
  }

  allowance(purpose: Purpose): Promise<Allowance> {
    return this.#rules.allowanceFor(this.withFacts<SharedFacts>(), purpose);
  }

  get task(): Snapshot["task"] {
    return this.snapshot.task;
  }

  rows(split: RowSet, from = 0, to = this.snapshot.rows[split]): Promise<Row[]> {
    return readRows(this.ports.files, this.ref.runId, split, from, to);
  }

  async find<K extends keyof Facts & string>(fact: K): Promise<Facts[K] | undefined> {
    return (await this.ports.records.get<Facts[K]>(runKey(this.ref.runId, fact)))?.value;
  }

  async need<K extends keyof Facts & string>(fact: K): Promise<Facts[K]> {
    const value = await this.find(fact);
    if (value === undefined) throw new RunError(`Run ${this.ref.runId} has no record "${fact}".`);
    return value;
  }

  /** Returns the fact as it stands, which is an earlier value if there was one. */
  record<K extends keyof Facts & string>(fact: K, value: Facts[K]): Promise<Facts[K]> {
    return putOnce(this.ports.records, runKey(this.ref.runId, fact), value);
  }

  async once<K extends keyof Facts & string>(fact: K, decide: () => Promise<Facts[K]>): Promise<Facts[K]> {
    return (await this.find(fact)) ?? this.record(fact, await decide());
  }

  async exhausted(...purposes: Purpose[]): Promise<boolean> {
    const shared = this.withFacts<SharedFacts>();
    return (await Promise.all(purposes.map((purpose) => shared.find(`exhausted#${purpose}`)))).includes(true);
  }
}

/** The snapshot's estimates, with the student's cost as measured once there is a measure. */
export async function budgetFacts(run: Run): Promise<BudgetFacts> {
  const { task, rows, costs } = run.snapshot;
  const judge = costs.judge && ((await run.find("judgeCost")) ?? costs.judge);
  const added = costs.added === undefined ? undefined : ((await run.find("addedCost")) ?? costs.added);
  const student = (await run.find("studentCost")) ?? costs.student;
  return { task, rows, search: run.search, costs: { ...costs, judge, added, student } };
}

/** Empty where the optimizer makes no diagnosis. */
export const diagnosisOf = async (run: Run): Promise<Diagnosis> => (await run.find("diagnosis")) ?? noDiagnosis(0);
