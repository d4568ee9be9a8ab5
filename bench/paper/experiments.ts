/** What each of the paper's tables compares. */
import type { ComparisonEntry } from "../../cli/compare/entries.ts";
import { ESPO_NAMES, STRATEGY_NAMES } from "../../src/optimizers/espo/settings.ts";
import { OPTIMIZER_NAMES, optimizerSettings } from "../../src/optimizers/index.ts";
import type { OptimizerSettings } from "../../src/task/optimizer-settings.ts";
import { DATA_SET_NAMES, type DataSetName } from "./sets.ts";
import { type DataSetOutcome, mainTables, strategyTables, variantTables } from "./tables.ts";

export interface ExperimentOptions {
  optimizers?: OptimizerSettings[];
  /** The number of ESPO's rounds after its first proposals. */
  rounds?: number;
}

export interface Experiment {
  /** The default tasks, which `--tasks` replaces. */
  tasks: DataSetName[];
  entries(choices: ExperimentOptions): ComparisonEntry[];
  describe(outcomes: DataSetOutcome[]): string[];
}

/** A task file cannot vary the settings of `espo-paper`, but the paper's own tables do. */
const espo = (settings: object) => optimizerSettings.parse({ name: "espo-paper", ...settings });

function everyOptimizer({ optimizers, rounds }: ExperimentOptions): ComparisonEntry[] {
  const defaults = OPTIMIZER_NAMES.map((name) => optimizerSettings.parse({ name }));
  return (optimizers ?? defaults).map((optimizer) => ({
    label: optimizer.name,
    optimizer:
      ESPO_NAMES.some((name) => name === optimizer.name) && rounds !== undefined
        ? espo({ ...optimizer, rounds })
        : optimizer,
  }));
}

/** Table 4: full diagnosis (D), four strategies (K) and the bootstrap (B), each on or off. */
function ablations({ rounds }: ExperimentOptions): ComparisonEntry[] {
  return ["", "D", "K", "B", "DK", "DB", "KB", "DKB"].map((on) => ({
    label: [...on].join("+") || "none",
    optimizer: espo({
      errors: on.includes("D") ? "all" : 3,
      strategies: on.includes("K") ? 4 : 1,
      resamples: on.includes("B") ? 20 : 1,
      rounds,
    }),
  }));
}

/** Table 5: varies K, B and m, one at a time. The three groups share one entry for the default settings. */
function sweeps({ rounds }: ExperimentOptions): ComparisonEntry[] {
  const vary = (symbol: string, setting: string, values: number[]) =>
    values.map((value) => ({ label: `${symbol}=${value}`, optimizer: espo({ [setting]: value, rounds }) }));
  return [
    { label: "K=4 B=20 m=all", optimizer: espo({ rounds }) },
    ...vary("K", "strategies", [1, 2, 3]),
    ...vary("B", "resamples", [1, 10, 30]),
    ...vary("m", "errors", [3, 8, 15]),
  ];
}

/** Table 8 and appendix D.9: one search, which stops after its first proposals. */
const strategies = (): ComparisonEntry[] =>
  STRATEGY_NAMES.map((origin) => ({ label: origin, origin, optimizer: espo({ rounds: 0 }) }));

export const EXPERIMENTS = {
  main: { tasks: DATA_SET_NAMES, entries: everyOptimizer, describe: mainTables },
  ablation: { tasks: ["tweet"], entries: ablations, describe: variantTables },
  sweeps: { tasks: ["tweet"], entries: sweeps, describe: variantTables },
  strategies: { tasks: DATA_SET_NAMES, entries: strategies, describe: strategyTables },
} satisfies Record<string, Experiment>;

export type ExperimentName = keyof typeof EXPERIMENTS;
