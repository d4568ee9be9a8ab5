import { expect } from "vitest";
import { startCli } from "../cli-process.ts";
import { scratchFolder } from "../scripted-task.ts";
import type { Cloud } from "./deploy.ts";

/** Runs the real command with the deployment's endpoint, a region and dummy keys. Returns its stdout. */
export async function espo({ env }: Cloud, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await startCli({ server: { env }, home: scratchFolder() }, ...args).ended;
  expect(code, stderr).toBe(0);
  return stdout;
}
