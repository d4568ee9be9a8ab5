import { linkSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { checkCommand } from "../../cli/commands/check.ts";
import { runCommand } from "../../cli/commands/run.ts";
import { prepareOutputFolder } from "../../cli/output-folder.ts";
import { startCli } from "../support/cli-process.ts";
import { laptopHarness } from "../support/laptop-run.ts";
import { isDiagnosis, STARTING_PROMPT, scratchFolder, scriptedModels } from "../support/scripted-task.ts";

const SMALL = { train: 8, validation: 8, test: 16, optimizer: { strategies: 1, rounds: 0 } };
const ESCAPES = "\u001B[2J\u009B31m\u0007\u202E";
const UNPRINTABLE = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/u;
const espo = (harness, ...args) => startCli(harness, ...args).ended;

/** Runs a command in this process, because a new process takes seconds to start. */
async function inProcess(command, harness, options = {}) {
  for (const [name, value] of Object.entries({ ...harness.server.env, ESPO_HOME: harness.home }))
    vi.stubEnv(name, value);
  const spies = [process.stdout, process.stderr].map((stream) => vi.spyOn(stream, "write").mockReturnValue(true));
  try {
    const code = await command(harness.folder, options);
    const [stdout, stderr] = spies.map((spy) => spy.mock.calls.map(([text]) => text).join(""));
    return { code, stdout, stderr };
  } finally {
    vi.restoreAllMocks();
    vi.unstubAllEnvs();
  }
}

test("a run exits 0 with a summary and its files, and escape sequences in rows and replies stay text", async () => {
  const files = { "train.csv": `text,answer\n${ESCAPES} ticket about drums,red\n` };
  const respond = (request) =>
    isDiagnosis(request)
      ? scriptedModels(request).replace("Pattern", JSON.stringify(`${ESCAPES} Pattern`).slice(1, -1))
      : scriptedModels(request);
  const harness = await laptopHarness({ settings: SMALL, files, respond });
  const out = join(scratchFolder(), "new", "folder");

  const checked = await inProcess(checkCommand, harness);
  expect(harness.server.requests).toEqual([]);
  expect(checked.stdout).toContain("ticket about drums");

  const run = await inProcess(runCommand, harness, { out });
  expect(run.code).toBe(0);
  expect(run.stdout).toMatch(/Error patterns.*Pattern 1.*Candidates.*wins.*Verdict.*Length.*Cost/s);
  expect(run.stderr).toMatch(/^Testing +32\/32 rows +\$[\d.]+ spent/m);
  expect(readdirSync(out)).toEqual(expect.arrayContaining(["prompt.md", "result.json", "winner.md"]));

  const calls = harness.server.requests.length;
  const again = await inProcess(runCommand, harness, { json: true });
  expect([again.code, harness.server.requests.length]).toEqual([0, calls]);
  expect(JSON.parse(again.stdout)).toEqual(JSON.parse(readFileSync(join(out, "result.json"), "utf8")));
  expect(JSON.parse(again.stdout).diagnosis.patterns[0].name).toContain(ESCAPES);
  for (const { stdout, stderr } of [checked, run, again]) expect(stdout + stderr).not.toMatch(UNPRINTABLE);
});

test("a failed run exits 1 with its cause", async () => {
  const harness = await laptopHarness({ settings: SMALL, respond: () => ({ status: 401 }) });
  const { code, stdout, stderr } = await inProcess(runCommand, harness);
  expect([code, stdout]).toEqual([1, ""]);
  expect(stderr).toContain("rejected the API key");
});

describe("bad input exits 2 before any model call", () => {
  test("and lists every problem with its location", async () => {
    const files = { "test.csv": "text,answer\nA ticket,red\nAnother,red,extra\n" };
    const harness = await laptopHarness({ settings: { concurrency: 0, sede: 1 }, files });
    const { code, stdout, stderr } = await espo(harness, "run", harness.folder, "--student", "gpt", "--json");
    expect([code, harness.server.requests]).toEqual([2, []]);
    const locations = JSON.parse(stdout).error.problems.map(({ file, line }) => [file, line].filter(Boolean).join(":"));
    expect(locations.toSorted()).toEqual(["--student", "espo.yaml:10", "espo.yaml:9", "test.csv:3"]);
    for (const location of locations) expect(stderr).toContain(`${location}: `);
  });

  test("for missing models, naming the line or the flag of each", async () => {
    const harness = await laptopHarness({ settings: { student: "ollama/missing" } });
    const { code, stderr } = await inProcess(runCommand, harness, { reflection: "ollama/missing-too" });
    expect([code, harness.server.requests]).toEqual([2, []]);
    expect(stderr).toContain('espo.yaml:7: Ollama has no model "missing".');
    expect(stderr).toContain('--reflection: Ollama has no model "missing-too".');
  });

  test("for a wrong flag, with a JSON document if one was asked for", async () => {
    const harness = await laptopHarness();
    const { code, stdout } = await espo(harness, "run", harness.folder, "--seed", "soon", "--json");
    expect([code, JSON.parse(stdout).error.message]).toEqual([2, expect.stringContaining("--seed")]);
  });

  test("for an --out that would replace the task's prompt", async () => {
    const harness = await laptopHarness();
    const running = inProcess(runCommand, harness, { out: harness.folder });
    await expect(running).rejects.toMatchObject({ name: "InputError", problems: [{ file: "--out" }] });
    expect(harness.server.requests).toEqual([]);
    expect(readFileSync(join(harness.folder, "prompt.md"), "utf8")).toBe(STARTING_PROMPT);
  });
});

test.each([
  ["a link to the task's folder", (task, out) => symlinkSync(task, out)],
  [
    "a folder with a symbolic link to a task file",
    (task, out) => mkdirSync(out) ?? symlinkSync(join(task, "prompt.md"), join(out, "winner.md")),
  ],
  [
    "a folder with a hard link to a task file",
    (task, out) => mkdirSync(out) ?? linkSync(join(task, "prompt.md"), join(out, "result.json")),
  ],
  ["a file", (task, out) => linkSync(join(task, "prompt.md"), out)],
])("--out is rejected when it is %s", async (_name, make) => {
  const task = scratchFolder({ "prompt.md": STARTING_PROMPT });
  const out = join(scratchFolder(), "out");
  make(task, out);
  await expect(prepareOutputFolder(out, [join(task, "prompt.md")])).rejects.toThrow(/^--out: /);
});
