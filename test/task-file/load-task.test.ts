import { renameSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { renderConversation } from "../../src/task/render.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { taskFile } from "../../src/task-file/task-file.ts";
import { csv, folderOf, inputErrorOf, load, problemsOf, rowWith, taskOf, tickets } from "./folders.ts";

const wide = {
  "rows.csv": csv(
    tickets(30).map((row) => ["2024-03-01", ...row]),
    "created_at,Text,answer",
  ),
};

describe("a task file", () => {
  it("needs three keys, and has a default for the rest", async () => {
    const { task, files, notes } = await load();
    expect(task).toStrictEqual({
      name: "routing",
      prompt: "Route it.",
      role: "system",
      input: "{{text}}",
      constants: {},
      metric: expect.objectContaining({ name: "exact" }),
      student: expect.objectContaining({ provider: "ollama", model: "gemma3" }),
      optimizer: expect.objectContaining({ name: "espo", resamples: 20 }),
      keep: [],
      maxCostUsd: 5,
      concurrency: 16,
      seed: 0,
      reuseRepliesDays: 7,
      promote: "manual",
    });
    expect(files.map((file) => basename(file))).toEqual(["espo.yaml", "prompt.md", "rows.csv"]);
    expect(notes).toEqual([]);
  });

  it("describes every key in its JSON Schema", () => {
    const { properties } = z.toJSONSchema(taskFile, { io: "input" });
    expect(Object.keys(properties).filter((key) => !properties[key].description)).toEqual([]);
  });

  it("is found by its own path, and as espo.yml", async () => {
    const folder = taskOf();
    const expected = (await loadTask(join(folder, "espo.yaml"))).task;
    renameSync(join(folder, "espo.yaml"), join(folder, "espo.yml"));
    expect((await loadTask(folder)).task).toEqual(expected);
    expect(await problemsOf(loadTask(join(folder, "..")))).toEqual([expect.stringContaining("has no espo.yaml")]);
  });

  it("reads the same when it and its prompt were saved on Windows", async () => {
    const yaml = "prompt: prompt.md\ndata: .\\rows.csv\nstudent: ollama/gemma3\nkeep: |\n  Où\n  ça ?\n";
    const windows = (text) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le");
    const { task } = await load("", { "espo.yaml": windows(yaml), "prompt.md": windows("Dis :\nOù ça ?\n") });
    expect(task).toMatchObject({ prompt: "Dis :\nOù ça ?", keep: ["Où ça ?"] });
  });

  it("reads the same when it was pasted from a web page", async () => {
    const yaml =
      "```yaml\nprompt:\u00a0prompt.md\ndata: rows.csv\nstudent:\n\u00a0\u00a0model:\u00a0ollama/gemma3\n```\n";
    expect((await load("", { "espo.yaml": yaml })).task).toEqual((await load()).task);
  });

  it("accepts quoted numbers, any letter case, and yes or no", async () => {
    const yaml = 'metric: CHOICE\nrole: System\nseed: "4"\nstudent: { model: ollama/x, thinking: no, maxTokens: "9" }';
    expect((await load(yaml)).task).toMatchObject({
      metric: { name: "choice" },
      role: "system",
      seed: 4,
      student: { thinking: false, maxTokens: 9 },
    });
  });

  it("fills variables from vars and from columns, as they were typed", async () => {
    const loaded = await load("vars:\n  agent: 007\n  today: {{Created At}}\ninput: {{text}}", {
      ...wide,
      "prompt.md": 'Agent {{agent}}, {{ today }}. Reply {"a":1}.',
    });
    expect(loaded.task.constants).toEqual({ agent: "007" });
    expect(renderConversation(loaded.task, loaded.task.prompt, rowWith(loaded, "Ticket 0"))).toEqual({
      system: 'Agent 007, 2024-03-01. Reply {"a":1}.',
      messages: [{ role: "user", content: "Ticket 0" }],
    });
  });

  it("takes the one column left as the input, whatever its name", async () => {
    const rows = tickets(30).map((row, index) => [index, index, ...row, ""]);
    const { task, rows: splits } = await load("", { "rows.csv": csv(rows, ",ID,Q: what is wrong?,answer,spare") });
    expect(renderConversation(task, "", splits.train[0]).messages[0].content).toMatch(/^Ticket \d+$/);
  });

  it.each([
    ["Café tickets (v2)", /^Cafe-tickets-v2$/],
    ["Cafe\u0301 tickets", /^Cafe-tickets$/],
    ["工单", /^task-[0-9a-f]{8}$/],
    ["x".repeat(100), /^x{39}-[0-9a-f]{8}$/],
  ])("gets a safe name in the folder %j", async (folder, name) => {
    expect((await loadTask(taskOf("", {}, folder))).task.name).toMatch(name);
  });

  it("cannot use its name to leave a folder", async () => {
    expect((await load("name: ../../up")).task.name).toBe("up");
  });
});

describe("an invalid task", () => {
  it("has every problem listed at once, each with its location", async () => {
    const yaml =
      "maxCost: 3\nstudent: gemma3\nseed: soon\nanswer: answers\ndata: [rows.csv, row.jsonl]\nkeep: [Be kind.]";
    const files = { "prompt.md": "Route it.\n{{txt}}", "rows.jsonl": "", "rows.csv": `${csv(tickets(2))}a,b,c\n` };
    expect(await problemsOf(load(yaml, files))).toEqual([
      'espo.yaml:1: Unknown key "maxCost". Did you mean "maxCostUsd"?',
      expect.stringMatching(/^espo.yaml:2: "gemma3"/),
      'espo.yaml:3: "seed" cannot be "soon". Give a number.',
      expect.stringMatching(/^espo.yaml:4: rows.csv has no column "answers" .* Did you mean "answer"\?/),
      expect.stringMatching(/^espo.yaml:5: There is no file "row.jsonl". Did you mean "rows.jsonl"\?/),
      expect.stringMatching(/^espo.yaml:6: The passage "Be kind." is not in prompt.md/),
      expect.stringMatching(/^rows.csv:4: This row has 3 cells/),
      expect.stringMatching(/^prompt.md:2: rows.csv has no column "txt" .* Did you mean "text"\?/),
    ]);
  });

  it.each([
    [
      "student:\n  model: ollama/x\n  maxtokens: 5",
      /:3: Unknown key "maxtokens" in "student". Did you mean "maxTokens"/,
    ],
    ["student: { maxTokens: 5 }", /:1: "student.model" is missing/],
    ["student:", /:1: "student" is missing. Add a line/],
    ["metric: exakt", /:1: .*Did you mean "exact"/],
    ["metric: { name: choice, choice: [a] }", /:1: .*Did you mean "choices"/],
    ["extract: { tags: answer }", /:1: Unknown key "tags" in "extract". Did you mean "tag"/],
    ["extract: { patern: a }", /:1: .*Did you mean "pattern"/],
    ["extract: lastline", /:1: .*Did you mean "last-line"/],
    ["data: { train: rows.csv, val: rows.csv }", /:1: Unknown key "val" in "data". Did you mean "validation"/],
    ["role: System prompt", /:1: .*Give "system" or "user"/],
    ["optimizer:\n  name: espo\n  resamples: 0", /:3: "optimizer.resamples" cannot be 0. Give at least 1/],
    ["optimizer:\n  name: espo-paper\n  resamples: 20", /:3: "espo-paper" is the paper's settings exactly/],
    ["maxCostUsd: .inf", /:1: "maxCostUsd" cannot be Infinity/],
    ["input: Ticket: {{text}}", /:1: This is not valid YAML.* put quotes/],
    ["seed: 1\nseed: 2", /:2: .*Keep one/],
    ["input: text", /:1: .*Write input: "{{text}}"/],
    ["input: '{{text}} {{Answer}}'", /:1: .*would show the student each row's right answer/],
    ["role: user", /every row would send the same request/],
    ["role: user\ninput: '{{text}}'", /:2: .*"input" would never be sent/],
    ["prompt: |\n  Route it.\n  Be brief.", /:1: .*this is the prompt itself/],
    ["data: '*.tsv'", /:1: "\*.tsv" has no data files/],
  ])("gets one message for %j", async (yaml, message) => {
    expect(await problemsOf(load(yaml))).toEqual([expect.stringMatching(message)]);
  });

  it("is not also told that a misspelt key is missing", async () => {
    const yaml = "Prompt: prompt.md\ndata: rows.csv\nstudent: ollama/x";
    expect(await problemsOf(load("", { "espo.yaml": yaml }))).toEqual([
      'espo.yaml:1: Unknown key "Prompt". Did you mean "prompt"?',
    ]);
  });

  it("is asked which column is the input, when several are left or none is", async () => {
    expect(await problemsOf(load("", wide))).toEqual([expect.stringContaining('"created_at", "Text"')]);
    expect(await problemsOf(load("", { "prompt.md": "Route {{text}}" }))).toEqual([
      expect.stringContaining("role: user"),
    ]);
  });

  it("cannot put control characters in a message", async () => {
    const problems = await problemsOf(load('"\\e[2J\\x9b": 1', { "rows.csv": csv(tickets(3), "\u001b[31m,label") }));
    expect(problems).toHaveLength(2);
    expect(problems.join("")).not.toMatch(/\p{Cc}/u);
  });

  it("is rejected when its aliases expand without bound", async () => {
    const levels = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`);
    expect(await problemsOf(load(["a0: &a0 [x]", ...levels].join("\n")))).toEqual([
      expect.stringContaining("100 aliases"),
    ]);
  });
});

describe("overrides", () => {
  it("replace a model's whole entry, even an invalid one", async () => {
    const overrides = { student: "ollama/other", seed: 3, maxCostUsd: 1, optimizer: "espo-paper" };
    const { task } = await load("student: { model: wrong, maxTokens: 7 }\noptimizer: { rounds: 5 }", {}, { overrides });
    expect(task).toMatchObject({
      student: { model: "other" },
      seed: 3,
      maxCostUsd: 1,
      optimizer: { name: "espo-paper" },
    });
    expect(task.optimizer).not.toHaveProperty("rounds");
    expect(task.student.maxTokens).not.toBe(7);
  });

  it("keep the settings of the optimizer that they name", async () => {
    expect(
      (await load("optimizer: { rounds: 5 }", {}, { overrides: { optimizer: "espo" } })).task.optimizer.rounds,
    ).toBe(5);
  });

  it("name their flag when they are invalid", async () => {
    const overrides = { student: "x", reflection: "y", optimizer: "annealing", seed: 1.5, maxCostUsd: Number.NaN };
    const flags = (await inputErrorOf(load("", {}, { overrides }))).problems.map(({ file }) => file);
    expect(flags.sort()).toEqual(["--max-cost", "--optimizer", "--reflection", "--seed", "--student"]);
  });
});

describe("a confined task", () => {
  const outside = { "../other/rows.csv": csv(tickets(30)), "../other/prompt.md": "Another task's prompt." };
  const outsideProblem = [expect.stringContaining("leads outside the task's folder")];
  function linkedTask(yaml) {
    const folder = taskOf(yaml, { ...outside, "data/own.csv": csv(tickets(30)) });
    symlinkSync("../other", join(folder, "linked"));
    symlinkSync("../other/prompt.md", join(folder, "link.md"));
    symlinkSync("../../other/rows.csv", join(folder, "data/link.csv"));
    return folder;
  }

  it.each([
    "data: ../other/rows.csv",
    "data: ../*/rows.csv",
    "data: ..\\other",
    "data: linked",
    "data: linked/*.csv",
    "data: '*/rows.csv'",
    "data: data",
    "data: data/*.csv",
    "prompt: link.md",
  ])("may not have %j, although a task on a laptop may", async (yaml) => {
    expect(await problemsOf(loadTask(linkedTask(yaml), { confined: true }))).toEqual(outsideProblem);
    expect((await loadTask(linkedTask(yaml))).rows.train).not.toEqual([]);
  });

  it("cannot find out which files exist outside its folder", async () => {
    for (const path of ["linked/row.csv", "linked/z*.csv", join(folderOf(outside), "missing.csv")]) {
      expect(await problemsOf(loadTask(linkedTask(`data: ${path}`), { confined: true }))).toEqual(outsideProblem);
    }
  });

  it("reads its own files", async () => {
    expect((await loadTask(linkedTask("data: [./rows.csv, data/o*.csv]"), { confined: true })).files).toHaveLength(4);
  });
});
