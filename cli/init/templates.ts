/** Writes the starting prompt and the user message template. Headers and labels that contain `{{` are escaped. */
import { variablesOf } from "../../src/task/template.ts";
import { foldName } from "../../src/task-file/text.ts";
import type { Column } from "./column.ts";
import type { InitPlan } from "./plan.ts";

export interface Templates {
  prompt: string;
  /** Absent when the prompt or the history is the whole user message. */
  input?: string;
  vars: Record<string, string | { column: string }>;
}

export function templatesFor(plan: InitPlan, headers: readonly string[], ownPrompt?: string): Templates {
  const vars: Templates["vars"] = {};
  const defineVariable = (name: string, value: Templates["vars"][string]): string => {
    // Choose another name, because a variable would hide a column of the same name.
    if (headers.some((header) => foldName(header) === foldName(name))) return defineVariable(`my ${name}`, value);
    vars[name] = value;
    return `{{${name}}}`;
  };
  const literal = (text: string) =>
    variablesOf(text).length > 0 ? text.replaceAll("{{", defineVariable("braces", "{{")) : text;
  const caption = (name: string) => literal(name.replace(/\s+/g, " ").replace(/ ?:$/, ""));
  const variable = ({ name, index }: Column) =>
    variablesOf(`{{${name}}}`)[0] === name ? `{{${name}}}` : defineVariable(`column ${index + 1}`, { column: name });

  const line = (column: Column) => {
    if (plan.inputs.length === 1) return variable(column);
    return `${caption(column.name)}:${column.values.some((value) => value.includes("\n")) ? "\n" : " "}${variable(column)}`;
  };
  const input = plan.inputs.map(line).join("\n") || undefined;
  return { prompt: ownPrompt ?? startingPrompt(plan, caption, literal), input, vars };
}

type Escape = (text: string) => string;

function startingPrompt({ answer, inputs, metric }: InitPlan, caption: Escape, literal: Escape): string {
  const names = new Intl.ListFormat("en").format(inputs.map(({ name }) => `"${caption(name)}"`));
  const opening = inputs.length === 0 ? "Read the conversation" : `The user's message holds ${names}. Read it`;
  const task = `${opening}, and work out the right "${caption(answer.column.name)}".`;
  const list = (items: string[]) => items.map((item) => `- ${literal(item)}`).join("\n");

  if (metric.labels)
    return `${task}\n\nReply with one of these, exactly as written, and nothing else:\n${list(metric.labels)}\n`;
  const fields = metric.fields?.map(({ name, labels }) => (labels ? `${name}: one of ${labels.join(", ")}` : name));
  if (fields) return `${task}\n\nReply with one JSON object and nothing else. Its fields are:\n${list(fields)}\n`;
  if (metric.name === "number") return `${task}\n\nEnd your reply with that number, written in digits.\n`;
  return `${task}\n\nReply with that alone, with no introduction or explanation.\n`;
}
