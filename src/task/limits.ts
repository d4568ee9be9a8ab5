export const MB = 1024 * 1024;

/** Stated in docs/data.md. */
export const LIMITS = {
  /** The task file, the prompt file, a rubric and a reply schema. */
  textBytes: 1 * MB,
  moduleBytes: 50 * MB,
  yamlAliases: 100,
  /** All of a task's data files together. */
  dataBytes: 200 * MB,
  dataFiles: 1000,
  rows: 500_000,
  columns: 1000,
  /** In one file. */
  cells: 20_000_000,
  xlsxUnpackedBytes: 250 * MB,
} as const;
