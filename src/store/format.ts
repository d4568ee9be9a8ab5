import { RunError } from "../base/errors.ts";

/** Increase this whenever an earlier release would misread what this release stores. */
export const FORMAT_VERSION = 1;

export function rejectNewerFormat(version: number, label: string): void {
  if (version <= FORMAT_VERSION) return;
  throw new RunError(
    `${label} was written by a newer espo (format ${version}; this one reads format ${FORMAT_VERSION}). ` +
      "Upgrade espo to use it.",
  );
}
