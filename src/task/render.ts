import type { Row } from "../metrics/row.ts";
import type { Conversation, ModelRequest } from "../models/model.ts";
import { promptOfStep, stepsOf } from "./program.ts";
import type { ProgramStep, Task } from "./task.ts";
import { fillVariables } from "./template.ts";

/** Builds the messages that the student gets for one row. espo adds no text of its own. */
export function renderConversation(
  task: Pick<Task, "role" | "input" | "constants">,
  prompt: string,
  row: Pick<Row, "values" | "history">,
): Conversation {
  const values = { ...task.constants, ...row.values };
  const history = row.history ?? [];
  const asUser = (template: string) => [
    ...history,
    { role: "user" as const, content: fillVariables(template, values) },
  ];

  if (task.role === "user") return { messages: asUser(prompt) };
  return {
    system: fillVariables(prompt, values),
    messages: task.input === undefined ? [...history] : asUser(task.input),
  };
}

/** The reply schema that is sent with the student's requests. Undefined unless `constrainReply` is set. */
export const sentSchemaOf = ({ constrainReply, replySchema }: Task) => (constrainReply ? replySchema : undefined);

/** Builds one step's request for the candidate `text`. `row.values` must include the earlier steps' outputs. */
export function stepRequest(task: Task, step: ProgramStep, text: string, row: Row, sample: number): ModelRequest {
  const schema = step.name === stepsOf(task).at(-1)?.name && sentSchemaOf(task);
  const conversation = renderConversation(
    { ...step, constants: task.constants },
    promptOfStep(task, text, step.name),
    step.model ? { values: row.values } : row,
  );
  return { ...conversation, spec: step.model ?? task.student, ...(schema && { schema }), sample };
}
