import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runCommand } from "../cli/commands/run.ts";
import { EXAMPLE, replayOptions } from "./recording.ts";

console.log(`This is a replay: the workflow runs now, on the stored replies of a real run.
The student was Granite 3.3 2B. For reflection, a large hosted model answered through manual/.`);

// Use a temporary store, so that no later run reuses these recorded replies as fresh ones.
const home = await mkdtemp(join(tmpdir(), "espo-replay-"));
try {
  process.exitCode = await runCommand(EXAMPLE, { home, ...(await replayOptions()), out: ".espo/replay" });
  if (process.exitCode === 0)
    console.log("\nA replay keeps its report, but no version to promote. For a run of your own, see docs/tutorial.md.");
} finally {
  await rm(home, { recursive: true, force: true });
}
