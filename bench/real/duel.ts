/** One task, side by side: for each seed espo searches, gepa gets as many student calls, and both winners are tested. */
import { pick, range } from "es-toolkit";
import type { CallModel } from "../../src/calls/caller.ts";
import type { ModelSpec } from "../../src/models/model.ts";
import type { Models } from "../../src/models/port.ts";
import type { OptimizerSettings } from "../../src/task/optimizer-settings.ts";
import type { LoadedTask } from "../../src/task/task.ts";
import { espoSearch } from "./espo-side.ts";
import { gepaSearch } from "./gepa-side.ts";
import { markRows } from "./grade-rows.ts";
import type { Search } from "./search.ts";

export interface Tested {
  prompt: string;
  /** One for each test row. */
  scores: number[];
  cutOff: number;
}

export interface Duel {
  task: string;
  optimizer: OptimizerSettings;
  student: ModelSpec;
  reflection?: ModelSpec;
  rows: { train: number; validation: number; test: number };
  start: Tested;
  seeds: { seed: number; ours: Search & Tested; gepa: Search & Tested }[];
}

export interface Arena {
  models: Models;
  signal: AbortSignal;
  say(text: string): void;
}

/** `ask` is for the calls that no espo run makes. */
export async function duel(
  loaded: LoadedTask,
  seeds: number,
  { models, signal, say }: Arena,
  ask: CallModel,
): Promise<Duel> {
  const { task, rows } = loaded;

  async function test(prompt: string): Promise<Tested> {
    const marks = await markRows(task, prompt, rows.test, ask);
    const cutOff = marks.filter(({ outcome }) => outcome === "cut-off").length;
    return { prompt, scores: marks.map(({ score }) => score), cutOff };
  }

  async function withSeed(seed: number) {
    const seeded = { ...loaded, task: { ...task, seed } };
    const ours = await espoSearch(seeded, models, signal);
    say(`${task.name}, seed ${seed}: ${task.optimizer.name} has searched, in ${ours.student.calls} student calls.`);
    const gepa = await gepaSearch(seeded, ours.student.calls, ask);
    say(`${task.name}, seed ${seed}: gepa has searched, in ${gepa.student.calls}.`);
    return { seed, ours: { ...ours, ...(await test(ours.prompt)) }, gepa: { ...gepa, ...(await test(gepa.prompt)) } };
  }

  const running = range(seeds).map(withSeed);
  // One seed's failure leaves the others to finish, and their replies are kept.
  await Promise.allSettled(running);
  const done = await Promise.all(running);
  return {
    task: task.name,
    ...pick(task, ["optimizer", "student", "reflection"]),
    rows: { train: rows.train.length, validation: rows.validation.length, test: rows.test.length },
    start: await test(task.prompt),
    seeds: done,
  };
}
