import { onTestFinished, vi } from "vitest";
import { taskFiles } from "../scripted-task.ts";

/**
 * The smallest task whose run goes through every phase. Its prompt contains its name, so that it cannot reuse another
 * task's stored replies.
 */
export function tinyTask(name: string, settings: Record<string, unknown> = {}) {
  const optimizer = { strategies: 1, rounds: 0, resamples: 2 };
  const files = taskFiles({ name, train: 4, validation: 4, test: 4, optimizer, ...settings });
  return { ...files, "prompt.md": `${files["prompt.md"]} The shop is ${name}.` };
}

/** The requests that a tiny task has sent to the model server. */
export const requestsOf = ({ models }, name: string) =>
  models.requests.filter((request) => JSON.stringify(request.body).includes(`The shop is ${name}.`));

/** Lets a test delay a model's replies until it calls `open`. */
export function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  onTestFinished(open);
  return { opened, open };
}

/** The timeout only ends a hung test. */
export const until = (condition: () => unknown) => vi.waitUntil(condition, { timeout: 300_000, interval: 100 });
