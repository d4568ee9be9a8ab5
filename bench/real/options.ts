import { join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { uniq } from "es-toolkit";
import { z } from "zod";
import { espoHome } from "../../cli/environment.ts";
import { isFree } from "../../src/models/prices.ts";
import { type ModelRole, type ModelSettings, resolveModel } from "../../src/models/settings.ts";
import { ESPO_NAMES } from "../../src/optimizers/espo/settings.ts";
import type { OptimizerSettings } from "../../src/task/optimizer-settings.ts";
import { modelFor, namedOptimizer, one, several, sizes } from "../flags.ts";
import { UPSTREAM } from "../paper/download.ts";
import type { Sizes } from "../paper/sample.ts";
import { TASK_NAMES, type TaskName } from "./sources.ts";

export interface RealOptions {
  student: ModelSettings;
  reflection: ModelSettings;
  tasks: TaskName[];
  optimizer?: OptimizerSettings;
  seeds: number;
  rows: Sizes;
  concurrency: number;
  mirror: string;
  out: string;
}

const freeModel = (role: ModelRole) => (text: string) => {
  const settings = modelFor(role)(text);
  const resolved = resolveModel(settings, role);
  if ("spec" in resolved && isFree(resolved.spec.price)) return settings;
  throw new InvalidArgumentError(
    "This model costs money, and no cap applies to gepa's calls. Use your own server, or espo compare.",
  );
};

const espoOptimizer = namedOptimizer.refine(
  ({ name, samples }) => ESPO_NAMES.some((known) => known === name) && samples === 1,
  "Expected espo or espo-paper, with one sample.",
);

/** Throws a `CommanderError` after printing the help or a usage error. */
export function optionsIn(args: string[]): RealOptions {
  return new Command("bench/real/main.ts")
    .description("Compares espo with gepa on real models, at equal student calls. See docs/benchmarks.md.")
    .exitOverride()
    .requiredOption("--student <model>", "provider/model, or '{ model: ..., maxTokens: ... }'", freeModel("student"))
    .requiredOption("--reflection <model>", "the reflection model, written like --student", freeModel("reflection"))
    .option("--tasks <a,b>", "the tasks to run", (text) => uniq(several(z.enum(TASK_NAMES))(text)), TASK_NAMES)
    .option("--optimizer <name>", "espo (the default), espo-paper, or '{ name: espo, rounds: 1 }'", one(espoOptimizer))
    .option("--seeds <n>", "runs of each optimizer, all in parallel", one(z.int().min(1).max(10)), 3)
    .addOption(
      new Option("--rows <a,b,c>", "training, validation and test rows, up to 70,150,200")
        .argParser(sizes)
        .default(sizes("70,30,200"), "70,30,200"),
    )
    .option("--concurrency <n>", "calls in flight, for each seed", one(z.int().min(1).max(1000)), 1)
    .option("--mirror <url>", "where to download from", UPSTREAM)
    .option("--out <dir>", "where downloads, tasks, replies and results go", join(espoHome(), "real"))
    .parse(args, { from: "user" })
    .opts<RealOptions>();
}
