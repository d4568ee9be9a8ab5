import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { folderFiles } from "../../lambdas/store/folder-files.ts";
import { prepareHome } from "../../lambdas/store/home.ts";
import { gepaPython } from "../gepa-python.ts";
import { type Arena, type Duel, duel } from "./duel.ts";
import { keepingReplies } from "./kept-replies.ts";
import type { RealOptions } from "./options.ts";
import { plot } from "./plot.ts";
import { describe } from "./tables.ts";
import { prepareTask } from "./tasks.ts";

/** Returns the tables. The files are written after each task, so that a stop loses none that is done. */
export async function runBenchmark(options: RealOptions, arena: Arena): Promise<string> {
  const { out } = options;
  prepareHome(out);
  // Whatever can fail at once does so before hours of calls.
  await gepaPython();
  const tasks = await Promise.all(options.tasks.map((name) => prepareTask(name, options, arena.signal)));

  const models = keepingReplies(arena.models, folderFiles(out));
  const duels: Duel[] = [];
  const tables = () => `${duels.map(describe).join("\n\n")}\n`;
  for (const loaded of tasks) {
    duels.push(await duel(loaded, options.seeds, { ...arena, models }));
    await writeFile(join(out, "results.json"), `${JSON.stringify(duels)}\n`);
    await writeFile(join(out, "results.md"), tables());
    await writeFile(join(out, "results.svg"), plot(duels));
  }
  return `${tables()}\nThe tables, the plot and every prompt are in ${join(out, "results.*")}\n`;
}
