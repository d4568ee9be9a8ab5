/** The checked-in ASL names no account. The stack fills in these placeholders, and the laptop needs none of them. */
import type { HandlerName } from "../src/states/index.ts";

export type FunctionName =
  "ModelsFunction" | "RecordsFunction" | "LifecycleFunction" | "HostFunction" | "IntakeFunction" | "NightlyFunction";
export type Placeholder = FunctionName | "Partition" | "Bucket";

export const placeholder = (name: Placeholder): string => `\${${name}}`;

/** Steps share a function where they need the same access. Only one function can read the API key. */
const FUNCTIONS: Partial<Record<HandlerName, FunctionName>> = {
  Start: "LifecycleFunction",
  RecordStart: "LifecycleFunction",
  Finish: "LifecycleFunction",
  FinishCheck: "LifecycleFunction",
  RecordFailure: "LifecycleFunction",
  AcquireHost: "HostFunction",
  ReleaseHost: "HostFunction",
  Preflight: "ModelsFunction",
  PreflightHost: "ModelsFunction",
  Batch: "ModelsFunction",
  ScoreShard: "ModelsFunction",
};

export const functionFor = (handler: HandlerName): FunctionName => FUNCTIONS[handler] ?? "RecordsFunction";
