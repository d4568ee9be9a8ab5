import { RunError } from "../base/errors.ts";

/** Raised whenever an earlier release would misread what this one stores. */
export const FORMAT_VERSION = 1;

export function refuseNewerFormat(version: number, what: string): void {
  if (version <= FORMAT_VERSION) return;
  throw new RunError(
    `${what} was written by a newer espo (format ${version}; this one reads format ${FORMAT_VERSION}). ` +
      "Upgrade espo to use it.",
  );
}
