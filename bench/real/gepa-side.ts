/** gepa's own search, in Python. Its student calls, metric and feedback are espo's, so that only the optimizers differ. */
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { pick, range } from "es-toolkit";
import { z } from "zod";
import { RunError } from "../../src/base/errors.ts";
import { sampleNumber } from "../../src/base/random.ts";
import type { CallModel } from "../../src/calls/caller.ts";
import { withoutThinking } from "../../src/metrics/extract.ts";
import { goldId } from "../../src/metrics/row.ts";
import { ContextOverflow } from "../../src/models/model.ts";
import type { LoadedTask } from "../../src/task/task.ts";
import { gepaPython } from "../gepa-python.ts";
import { type Marked, markRows } from "./grade-rows.ts";
import { counted, emptyTally, type Search } from "./search.ts";

const SCRIPT = fileURLToPath(new URL("gepa-side.py", import.meta.url));

const message = z.union([
  z.object({ score: z.object({ prompt: z.string(), rows: z.array(z.int()) }) }),
  z.object({ reflect: z.string() }),
  z.object({ done: z.object({ prompts: z.array(z.string()), scores: z.array(z.number()), best: z.int() }) }),
]);

/** ESPO is shown each row's answer and note. gepa reads feedback alone, and that of a cut-off reply holds neither. */
const feedbackOf = ({ feedback, score, row }: Marked): string =>
  [feedback, score < 1 && !feedback.startsWith("Expected") && `Expected: ${goldId(row.answer)}`, row.feedback]
    .filter(Boolean)
    .join(" ");

/** gepa stops after the iteration in which it reaches `calls`, so it may make a few more. */
export async function gepaSearch(loaded: LoadedTask, calls: number, ask: CallModel): Promise<Search> {
  const { task, rows } = loaded;
  const [student, reflection] = [emptyTally(), emptyTally()];
  const known = [...rows.train, ...rows.validation];

  const askStudent: CallModel = async (request, role) => counted(student, await ask(request, role));
  /** Null for a request that does not fit, which gepa skips as it does with its own client. */
  async function reflect(content: string): Promise<string | null> {
    const spec = task.reflection;
    if (!spec) throw new RunError("gepa needs a reflection model.");
    const sample = sampleNumber(task.seed, "gepa", reflection.calls);
    try {
      const reply = await ask({ spec, messages: [{ role: "user", content }], sample }, "reflection");
      return withoutThinking(counted(reflection, reply).text) ?? "";
    } catch (error) {
      if (error instanceof ContextOverflow) return null;
      throw error;
    }
  }

  const python = spawn(await gepaPython(), [SCRIPT], { stdio: ["pipe", "pipe", "inherit"] });
  const tell = (answer: unknown) => python.stdin.write(`${JSON.stringify(answer)}\n`);
  // A closed pipe is reported below, as an early end.
  python.stdin.on("error", () => {});
  try {
    const [train, validation] = [range(rows.train.length), range(rows.train.length, known.length)];
    tell({ prompt: task.prompt, train, validation, calls, seed: task.seed });
    for await (const line of createInterface(python.stdout)) {
      const said = message.parse(JSON.parse(line));
      if ("score" in said) {
        const batch = said.score.rows.flatMap((place) => known[place] ?? []);
        const marks = await markRows(task, said.score.prompt, batch, askStudent);
        tell(marks.map((mark) => ({ ...pick(mark, ["input", "reply", "score"]), feedback: feedbackOf(mark) })));
      } else if ("reflect" in said) tell(await reflect(said.reflect));
      else {
        const { prompts, scores, best } = said.done;
        const candidates = prompts.map((prompt, place) => ({
          prompt,
          origin: place === 0 ? "starting-prompt" : "reflection",
          validationScore: scores[place] ?? null,
        }));
        return { prompt: z.string().parse(prompts[best]), student, reflection, candidates };
      }
    }
    throw new RunError("gepa ended without a result.");
  } finally {
    python.kill();
  }
}
