import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** The real command in a process of its own, against a `laptopHarness`. */
export function startCli({ server, home }, ...args: string[]) {
  const child = spawn(process.execPath, ["--import", "tsx", "cli/main.ts", ...args], {
    env: { ...process.env, ...server.env, ESPO_HOME: home },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const stdout = text(child.stdout);
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (chunk) => {
    stderr += chunk;
  });
  return {
    child,
    ended: once(child, "close").then(async ([code, signal]) => ({ code, signal, stdout: await stdout, stderr })),
    async says(words: string) {
      while (!stderr.includes(words)) await once(child.stderr, "data");
    },
  };
}
