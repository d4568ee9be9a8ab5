/** What an application needs: the current prompt, and the request that it makes. */
import { resolve } from "node:path";
import { isNil, omitBy } from "es-toolkit";
import { InputError } from "../src/base/errors.ts";
import type { Conversation, Message } from "../src/models/model.ts";
import { isNamed } from "../src/store/aws-errors.ts";
import { folderFiles } from "../src/store/folder-files.ts";
import { refuseNewerFormat } from "../src/store/format.ts";
import { safeName } from "../src/task/name.ts";
import { renderConversation } from "../src/task/render.ts";
import { variablesOf } from "../src/task/template.ts";
import { noSuchPrompt } from "../src/versions/choices.ts";
import { type CurrentPrompt, currentPath } from "../src/versions/current-version.ts";
import { espoHome } from "./environment.ts";

export interface GetPromptOptions {
  /** The stack's bucket. It needs only `s3:GetObject` on `prompts/*`. Default: read from `home`. */
  bucket?: string;
  /** The bucket's region. Default: the usual AWS settings. */
  region?: string;
  /** Default: ESPO_HOME, or `.espo`. */
  home?: string;
}

async function readFromBucket(path: string, bucket: string, region?: string): Promise<string | undefined> {
  const [{ S3Client }, { s3Files }] = await Promise.all([
    import("@aws-sdk/client-s3"),
    import("../src/store/s3-files.ts"),
  ]);
  const s3 = new S3Client({ region });
  return s3Files(s3, bucket)
    .read(path)
    .catch((error: unknown) => {
      if (!isNamed(error, "AccessDenied")) throw error;
      // Without s3:ListBucket, S3 answers alike for a missing object and a forbidden one.
      const cause = "S3 denied access: either no task of this name has a prompt yet, or you may not read it.";
      const fix = "Check the name, and that you have s3:GetObject on prompts/*.";
      throw new InputError([{ file: `s3://${bucket}/${path}`, cause, fix }]);
    })
    .finally(() => s3.destroy());
}

/** Reads `prompts/<name>/current.json`. Each call reads it again, so keep the result for as long as suits you. */
export async function getPrompt(
  name: string,
  { bucket, region, home = espoHome() }: GetPromptOptions = {},
): Promise<CurrentPrompt> {
  const path = currentPath(safeName(name));
  const text = await (bucket === undefined
    ? folderFiles(resolve(home)).read(path)
    : readFromBucket(path, bucket, region));
  if (text === undefined) throw noSuchPrompt(name);
  const current = JSON.parse(text) as CurrentPrompt;
  refuseNewerFormat(current.formatVersion, path);
  return current;
}

export interface RenderedPrompt extends Conversation {
  /** With `constrainReply`: the JSON Schema that the provider must hold the reply to. */
  replySchema?: CurrentPrompt["replySchema"];
  /** As `provider/model`, for a step that does not call the student. */
  model?: string;
}

export interface RenderOptions {
  /** In a program, the step to render. Give each earlier step's reply among the values, under that step's name. */
  step?: string;
  history?: Message[];
}

/** The request that was scored, filled from your own values. */
export function renderPrompt(
  current: CurrentPrompt,
  values: Record<string, string>,
  options: Message[] | RenderOptions = {},
): RenderedPrompt {
  const { steps, vars } = current;
  const { step: wanted, history }: RenderOptions = Array.isArray(options) ? { history: options } : (options ?? {});
  const names = steps.map(({ name }) => name);
  const step = steps.find(({ name }) => (wanted === undefined ? steps.length === 1 : name === wanted));
  if (!step) throw new TypeError(`renderPrompt needs { step } to be one of: ${names.join(", ")}.`);
  const { role, prompt, input, model } = step;
  const replySchema = step === steps.at(-1) && current.replySchema;
  // Plain JavaScript can pass undefined, which would reach the model as "{{name}}".
  const given = omitBy(values, isNil) as Record<string, string>;
  const missing = variablesOf(`${prompt}\n${input ?? ""}`).filter(
    (name) => !Object.hasOwn(given, name) && !Object.hasOwn(vars, name),
  );
  if (missing.length > 0) throw new TypeError(`renderPrompt needs a value for: ${missing.join(", ")}.`);
  // A step was scored on the earlier replies less their outer space.
  for (const name of names.slice(0, steps.indexOf(step))) {
    if (typeof given[name] === "string") given[name] = given[name].trim();
  }
  const task = { role, input: input ?? undefined, constants: vars };
  const conversation = renderConversation(task, prompt, { values: given, history: model ? [] : history });
  return { ...conversation, ...(replySchema && { replySchema }), ...(model && { model }) };
}
