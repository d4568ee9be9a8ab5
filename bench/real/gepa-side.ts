/** Runs gepa's search in Python, with espo's student calls, metric and feedback, so that only the optimizers differ. */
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
import { ContextOverflow, type ModelRequest } from "../../src/models/model.ts";
import type { ScoringContext } from "../../src/scoring/external-graders.ts";
import type { LoadedTask } from "../../src/task/task.ts";
import { gepaPython } from "../gepa-python.ts";
import { type GradedRow, gradePromptOnRows } from "./grade-rows.ts";
import { emptyTally, type MeasuredSearch, tallyReflection, tallyStudent } from "./search.ts";

const SCRIPT = fileURLToPath(new URL("gepa-side.py", import.meta.url));

const pythonMessage = z.union([
  z.object({ score: z.object({ prompt: z.string(), rows: z.array(z.int()) }) }),
  z.object({ reflect: z.string() }),
  z.object({ done: z.object({ prompts: z.array(z.string()), scores: z.array(z.number()), best: z.int() }) }),
]);

/** ESPO sees each row's expected answer and feedback column. gepa sees only this text, so both are added to it. */
const feedbackOf = ({ feedback, score, row }: GradedRow): string =>
  [feedback, score < 1 && !feedback.startsWith("Expected") && `Expected: ${goldId(row.answer)}`, row.feedback]
    .filter(Boolean)
    .join(" ");

/** gepa finishes the iteration in which it reaches `calls` distinct student calls, so it may make a few more. */
export async function gepaSearch(
  loaded: LoadedTask,
  calls: number,
  callModel: CallModel,
  context: ScoringContext,
): Promise<MeasuredSearch> {
  const { task, rows } = loaded;
  const [student, reflection] = [emptyTally(), emptyTally()];
  const searchRows = [...rows.train, ...rows.validation];

  const callStudent: CallModel = async (request, role) => tallyStudent(student, await callModel(request, role));
  /** Returns null if the request does not fit the context. gepa then skips it, as with its own model client. */
  async function reflect(content: string): Promise<string | null> {
    const spec = task.reflection;
    if (!spec) throw new RunError("gepa needs a reflection model.");
    const sample = sampleNumber(task.seed, "gepa", reflection.calls);
    const request: ModelRequest = { spec, messages: [{ role: "user", content }], sample };
    try {
      const reply = await callModel(request, "reflection");
      return withoutThinking(tallyReflection(reflection, request, reply).text) ?? "";
    } catch (error) {
      if (error instanceof ContextOverflow) return null;
      throw error;
    }
  }

  const python = spawn(await gepaPython(), [SCRIPT], { stdio: ["pipe", "pipe", "inherit"] });
  const sendToPython = (answer: unknown) => python.stdin.write(`${JSON.stringify(answer)}\n`);
  // Ignore a closed pipe. If Python exits early, the code below throws.
  python.stdin.on("error", () => {});
  try {
    const [train, validation] = [range(rows.train.length), range(rows.train.length, searchRows.length)];
    sendToPython({ prompt: task.prompt, train, validation, calls, seed: task.seed });
    for await (const line of createInterface(python.stdout)) {
      const message = pythonMessage.parse(JSON.parse(line));
      if ("score" in message) {
        const batch = message.score.rows.flatMap((index) => searchRows[index] ?? []);
        const gradedRows = await gradePromptOnRows(task, message.score.prompt, batch, callStudent, context);
        sendToPython(
          gradedRows.map((graded) => ({ ...pick(graded, ["input", "reply", "score"]), feedback: feedbackOf(graded) })),
        );
      } else if ("reflect" in message) sendToPython(await reflect(message.reflect));
      else {
        const { prompts, scores, best } = message.done;
        const candidates = prompts.map((prompt, index) => ({
          prompt,
          origin: index === 0 ? "starting-prompt" : "reflection",
          validationScore: scores[index] ?? null,
        }));
        return { prompt: z.string().parse(prompts[best]), student, reflection, candidates };
      }
    }
    throw new RunError("gepa ended without a result.");
  } finally {
    python.kill();
  }
}
