import { RunError } from "../base/errors.ts";
import type { BudgetFacts, Purpose } from "../budget/caps.ts";
import { type Diagnosis, noDiagnosis } from "../optimizers/espo/diagnosis.ts";
import type { Draft, Generation, Population } from "../optimizers/espo/population.ts";
import type { Heat } from "../optimizers/espo/racing.ts";
import type { Wave } from "../scoring/evaluations.ts";
import { runKey } from "../store/keys.ts";
import { putOnce } from "../store/update.ts";
import type { Row, RowSet } from "../task/task.ts";
import type { Promotion } from "../versions/promotion.ts";
import type { Ports, RunRef } from "./ports.ts";
import { findSnapshot, readRows, type Snapshot } from "./snapshot.ts";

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
  diagnosis: Diagnosis;
  startingVersion: number;
  /** Who enters the bootstrap, and on how many rows. */
  finalists: Heat;
  selection: Selection;
  /** Which of its task's looks at the test rows this run takes. */
  look: number;
  /** The same, unless the run repeated a comparison and got other scores. */
  confirmedLook: number;
  promotion: Promotion;
  /** How many test rows the budget pays for. */
  testRows: number;
} & Record<`draft#${number}#${number}`, Draft> &
  Record<`generation#${number}`, Generation> &
  Record<`population#${number}`, Population> &
  /** What the round's `planned` wave scores. */
  Record<`wave#${number}`, Wave> &
  Record<`heat#${number}`, Heat> &
  Record<`resamples#${number}`, string[]> &
  Record<`exhausted#${Purpose}`, true> &
  /** What a worker of this attempt could not get past. */
  Record<`failure#${string}`, { name: string; message: string }>;

/** A step's view of its run. */
export class Run<Facts = SharedFacts> {
  readonly ref: RunRef;
  readonly ports: Ports;
  readonly snapshot: Snapshot;

  constructor(ref: RunRef, ports: Ports, snapshot: Snapshot) {
    this.ref = ref;
    this.ports = ports;
    this.snapshot = snapshot;
  }

  static async open({ runId, attempt }: RunRef, ports: Ports): Promise<Run> {
    const snapshot = await findSnapshot(ports.files, runId);
    if (!snapshot) throw new RunError(`There is no run ${runId}.`);
    return new Run({ runId, attempt }, ports, snapshot);
  }

  /** The same run, with the facts that an optimizer keeps for itself. */
  own<Own>(): Run<Own> {
    return new Run(this.ref, this.ports, this.snapshot);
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
    const shared = this.own<SharedFacts>();
    return (await Promise.all(purposes.map((purpose) => shared.find(`exhausted#${purpose}`)))).includes(true);
  }
}

/** The snapshot's estimates, with the student's cost as measured once there is a measure. */
export async function budgetFacts(run: Run): Promise<BudgetFacts> {
  const { task, rows, costs } = run.snapshot;
  const judge = costs.judge && ((await run.find("judgeCost")) ?? costs.judge);
  const added = costs.added === undefined ? undefined : ((await run.find("addedCost")) ?? costs.added);
  const student = (await run.find("studentCost")) ?? costs.student;
  return { task, rows, costs: { ...costs, judge, added, student } };
}

/** Only ESPO makes one. */
export const diagnosisOf = async (run: Run): Promise<Diagnosis> => (await run.find("diagnosis")) ?? noDiagnosis(0);
