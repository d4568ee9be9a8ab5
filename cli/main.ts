#!/usr/bin/env node
/** Commands load their code when they run, so that help and mistakes answer at once. */
import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import manifest from "../package.json" with { type: "json" };
import { InputError } from "../src/base/errors.ts";
import { EXIT } from "./environment.ts";
import { withBackend } from "./open-backend.ts";
import { printable, printJson } from "./terminal.ts";

function number(text: string): number {
  const value = Number(text.replace(/^\$/, ""));
  if (text.trim() === "" || !Number.isFinite(value)) throw new InvalidArgumentError("It must be a number.");
  return value;
}

function versionNumber(text: string): number {
  if (!/^v?\d+$/i.test(text)) throw new InvalidArgumentError("It must be a version's number, such as 2.");
  return Number(text.replace(/^v/i, ""));
}

/** 0.85 or 85%. */
const share = (text: string): number => (text.endsWith("%") ? number(text.slice(0, -1)) / 100 : number(text));

const each = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** `a,b`, or the flag given twice. */
const names = (value: string, earlier: string[] = []): string[] => [...earlier, ...value.split(/[,\s]+/)];

const given = (...words: string[]): boolean => process.argv.some((word) => words.includes(word));

/** The list loads every optimizer's settings, so it is read only for the help that shows it. */
const optimizerNames =
  given("run", "check", "compare") && given("help", "--help", "-h")
    ? (await import("../src/optimizers/index.ts")).OPTIMIZER_NAMES.join(", ")
    : "";

const program = new Command("espo").description(manifest.description).version(manifest.version).exitOverride();

function taskCommand(
  name: string,
  description: string,
  optimizer = new Option("--optimizer <name>", `one of ${optimizerNames}`),
): Command {
  return program
    .command(name)
    .description(description)
    .argument("<task>", "a folder with an espo.yaml")
    .option("--student <provider/model>", "the model that follows the prompt")
    .option("--reflection <provider/model>", "the model that studies errors and writes prompts")
    .addOption(optimizer)
    .option("--seed <n>", "the source of all randomness", number)
    .option("--max-cost <usd>", "a hard cap over all models", number)
    .option("--json", "print one JSON document");
}

function inEitherPlace(command: Command): Command {
  return command
    .option("--cloud", "use the stack on AWS, not this machine")
    .option("--stack <name>", "with --cloud: the stack (default: ESPO_STACK, or Espo)")
    .option("--profile <name>", "with --cloud: the AWS profile")
    .option("--region <region>", "with --cloud: the AWS region")
    .hook("preAction", () => {
      const options = command.opts();
      const stray = ["stack", "profile", "region", "detach"].find((name) => options[name] !== undefined);
      if (stray && !options.cloud)
        throw new InputError([{ file: `--${stray}`, cause: "This is for the stack on AWS.", fix: "Add --cloud." }]);
    });
}

function placeCommand(name: string, description: string, parent = program): Command {
  return inEitherPlace(parent.command(name).description(description).option("--json", "print one JSON document"));
}

program
  .command("init")
  .description("Write a task folder for a data file. Calls no model.")
  .argument("<data>", "labelled rows: CSV, TSV, JSON, JSON Lines or xlsx")
  .option("--out <dir>", "the task's folder (default: named after the file)")
  .option("--answer <column>", "the column of right answers")
  .option("--input <column...>", "the columns that the student reads")
  .option("--prompt <file>", "your own prompt to start from")
  .option("--student <provider/model>", "the model that follows the prompt")
  .option("--reflection <provider/model>", "the model that studies errors and writes prompts")
  .option("--json", "print one JSON document")
  .action(async (data, options) => (await import("./commands/init.ts")).initCommand(data, options));

inEitherPlace(taskCommand("run", "Optimize a task's prompt. The same command resumes an interrupted run."))
  .option("--out <dir>", "where to copy the run's files")
  .addOption(new Option("--detach", "with --cloud: start the run and leave it going").conflicts("out"))
  .action(async (task, options) => {
    if (options.cloud)
      process.exitCode = await (await import("./commands/run-cloud.ts")).runCloudCommand(task, options);
    else process.exitCode = await (await import("./commands/run.ts")).runCommand(task, options);
  });

taskCommand("check", "Validate a task and show what a run would do. Calls no model.").action(async (task, options) => {
  await (await import("./commands/check.ts")).checkCommand(task, options);
});

program
  .command("eval")
  .description("Score prompts or other students side by side, optimizing nothing.")
  .argument("<task>", "a folder with an espo.yaml")
  .option("--prompt <file>", "a prompt to score; may be repeated (default: the task's)", each)
  .option("--baseline <file>", "a prompt to compare with")
  .option("--student <provider/model>", "a student to compare with the task's; may be repeated", each)
  .addOption(
    new Option("--split <name>", "the rows to score").choices(["train", "validation", "test", "all"]).default("test"),
  )
  .option("--fail-under <score>", "exit with 3 below this score, such as 0.85", share)
  .option("--fail-if-worse", "exit with 3 if a prompt is significantly worse")
  .option("--max-cost <usd>", "a hard cap over all models", number)
  .option("--json", "print one JSON document")
  .action(async (task, options) => {
    process.exitCode = await (await import("./commands/eval.ts")).evalCommand(task, options);
  });

taskCommand(
  "compare",
  "Run several optimizers and seeds on one task, under one cap. Makes no version.",
  new Option("--optimizers <a,b>", `any of ${optimizerNames}`).argParser(names).makeOptionMandatory(),
)
  .option("--seeds <n>", "how many runs of each, counted up from --seed (default: 3)", number)
  .option("--out <dir>", "where to copy the page and the JSON")
  .addOption(new Option("--cloud").hideHelp())
  .action(async (task, options) => {
    const cause = "A comparison runs on this machine only.";
    if (options.cloud) throw new InputError([{ file: "--cloud", cause, fix: "Leave the flag out." }]);
    await (await import("./commands/compare.ts")).compareCommand(task, options);
  });

placeCommand("runs", "List runs, newest first.")
  .argument("[name]", "only this task's runs")
  .action(async (name, options) => {
    const { runsCommand } = await import("./commands/runs.ts");
    await withBackend(options, (place) => runsCommand(place, name, options));
  });

placeCommand("show", "Show a run's progress, or its result and report.")
  .option("--no-open", "do not open the report in a browser")
  .argument("<run>", "a run's id, or the start of it")
  .action(async (run, options) => {
    const { showCommand } = await import("./commands/show.ts");
    await withBackend(options, (place) => showCommand(place, run, options));
  });

placeCommand("stop", "Stop a run. The command that started it resumes it.")
  .argument("<run>", "a run's id, or the start of it")
  .action(async (run, options) => {
    const { stopCommand } = await import("./commands/stop.ts");
    await withBackend(options, (place) => stopCommand(place, run, options));
  });

const prompt = program.command("prompt").description("Read, promote and roll back the versions of a task's prompt.");
const promptCommands = () => import("./commands/prompt.ts");
const promptCommand = (name: string, description: string) =>
  placeCommand(name, description, prompt).argument("<name>", "the task's name");

promptCommand("get", "Print the current prompt.")
  .argument("[version]", "another version", versionNumber)
  .action((name, version, options) =>
    withBackend(options, async (place) => (await promptCommands()).getCommand(place, name, version, options)),
  );

promptCommand("history", "List the versions, with their runs and scores.").action((name, options) =>
  withBackend(options, async (place) => (await promptCommands()).historyCommand(place, name, options)),
);

promptCommand("promote", "Make a version the one that applications read.")
  .argument("<version>", "its number", versionNumber)
  .option("--force", "even if it failed a mustPass row")
  .action((name, version, options) =>
    withBackend(options, async (place) => (await promptCommands()).promoteCommand(place, name, version, options)),
  );

promptCommand("rollback", "Return to the version that was current before.").action((name, options) =>
  withBackend(options, async (place) => (await promptCommands()).rollbackCommand(place, name, options)),
);

function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError && error.exitCode === 0) return EXIT.finished;
  const { name, message } = error instanceof Error ? error : new Error(String(error));
  const problems = error instanceof InputError ? error.problems : undefined;
  const status = name === "AbortError" ? "stopped" : "failed";
  if (process.argv.includes("--json")) printJson({ status, error: { name, message, problems } });
  if (status === "stopped") return EXIT.interrupted;
  // Commander has already printed its own message.
  if (error instanceof CommanderError) return EXIT.badInput;
  process.stderr.write(`${printable(message)}\n`);
  return problems || name === "UnusableModel" ? EXIT.badInput : EXIT.failed;
}

// A reader that has gone, as with `| head`, must not end a run that is being paid for.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = exitCodeFor(error);
}
