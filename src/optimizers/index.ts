import { z } from "zod";
import { RunError } from "../base/errors.ts";
import { copro } from "./copro/index.ts";
import { espo } from "./espo/index.ts";
import { fewShot } from "./few-shot/index.ts";
import { gepa, gepaConstrained } from "./gepa/index.ts";
import { mipro } from "./mipro/index.ts";
import type { OptimizerSettings, Search } from "./optimizer.ts";

/** The one list of optimizers. */
export const SEARCHES: readonly Search[] = [espo, gepa, gepaConstrained, copro, mipro, fewShot];

export const OPTIMIZER_NAMES = SEARCHES.flatMap((search) => search.names);

/** A bare name in a task file means `{ name }`. */
export const optimizerSettings = z.discriminatedUnion(
  "name",
  SEARCHES.map((search) => search.settings) as [Search["settings"]],
);

export function searchOf({ name }: OptimizerSettings): Search {
  const search = SEARCHES.find(({ names }) => names.includes(name));
  if (!search) throw new RunError(`This release has no optimizer "${name}".`);
  return search;
}

export const searchRowsFor = (optimizer: OptimizerSettings, validationRows: number): number =>
  searchOf(optimizer).searchRows?.(optimizer, validationRows) ?? validationRows;

export const reflects = (optimizer: OptimizerSettings): boolean => searchOf(optimizer).reflects !== false;
