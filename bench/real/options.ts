import { join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { uniq } from "es-toolkit";
import { z } from "zod";
import { espoHome } from "../../cli/environment.ts";
import { isFree } from "../../src/models/prices.ts";
import { type ModelRole, type ModelSettings, resolveModel } from "../../src/models/settings.ts";
import { ESPO_NAMES } from "../../src/optimizers/espo/settings.ts";
import type { OptimizerSettings } from "../../src/task/optimizer-settings.ts";
import { listParser, modelParser, namedOptimizer, parseSplitSizes, valueParser } from "../flags.ts";
import { GITHUB_RAW_URL } from "../paper/download.ts";
import type { RowsPerSplit } from "../paper/sample.ts";
import { TASK_NAMES, type TaskName } from "./sources.ts";

export interface RealOptions {
  student: ModelSettings;
  reflection: ModelSettings;
  tasks: TaskName[];
  optimizer?: OptimizerSettings;
  seeds: number;
  rows: RowsPerSplit;
  concurrency: number;
  mirror: string;
  out: string;
}

const freeModel = (role: ModelRole) => (text: string) => {
  const settings = modelParser(role)(text);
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
export function parseRealOptions(args: string[]): RealOptions {
  return new Command("bench/real/main.ts")
    .description("Compares espo with gepa on real models, at equal student calls. See docs/benchmarks.md.")
    .exitOverride()
    .requiredOption("--student <model>", "provider/model, or '{ model: ..., maxTokens: ... }'", freeModel("student"))
    .requiredOption("--reflection <model>", "the reflection model, written like --student", freeModel("reflection"))
    .option("--tasks <a,b>", "the tasks to run", (text) => uniq(listParser(z.enum(TASK_NAMES))(text)), TASK_NAMES)
    .option(
      "--optimizer <name>",
      "espo (the default), espo-paper, or '{ name: espo, rounds: 1 }'",
      valueParser(espoOptimizer),
    )
    .option("--seeds <n>", "runs of each optimizer, all in parallel", valueParser(z.int().min(1).max(10)), 3)
    .addOption(
      new Option("--rows <a,b,c>", "training, validation and test rows, up to 70,150,200")
        .argParser(parseSplitSizes)
        .default(parseSplitSizes("70,30,200"), "70,30,200"),
    )
    .option("--concurrency <n>", "calls in flight, for each seed", valueParser(z.int().min(1).max(1000)), 1)
    .option("--mirror <url>", "where to download from", GITHUB_RAW_URL)
    .option("--out <dir>", "where downloads, tasks, replies and results go", join(espoHome(), "real"))
    .parse(args, { from: "user" })
    .opts<RealOptions>();
}
