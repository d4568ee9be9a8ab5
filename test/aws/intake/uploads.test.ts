import { readdirSync } from "node:fs";
import { range } from "es-toolkit";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { runIntakeStep } from "../../../src/aws/intake/index.ts";
import { readResult } from "../../../src/lifecycle/ending.ts";
import { objectCreated } from "../../support/aws-events.ts";
import { intakeWorld } from "../../support/intake-harness.ts";
import { STARTING_PROMPT, taskFiles, ticketsCsv } from "../../support/scripted-task.ts";

const PREFIX = "tasks/routing/";
const unnamed = (settings = {}) => taskFiles({ name: undefined, ...settings });

describe("an upload", () => {
  test("runs to a result and one notice on each channel, with no row or prompt in it", async () => {
    const world = intakeWorld();
    await world.sync(taskFiles({ optimizer: { name: "espo", rounds: 0 } }));
    const [run] = world.runs;
    expect(run.name).toBe(run.input.attempt);
    expect((await world.execute(run)).status).toBe("SUCCEEDED");

    const result = await readResult(world.ports.files, await world.recordOf(run));
    expect(result.usage.costUsd).toBeCloseTo(world.billedUsd());
    const notice = {
      formatVersion: 1,
      id: run.name,
      name: "routing",
      kind: "run",
      status: "completed",
      runId: result.runId,
      attempt: run.name,
      verdict: result.verdict,
      promotion: { ...result.promotion, command: "espo prompt promote routing 2 --cloud" },
      drift: null,
      costUsd: result.usage.costUsd,
      unconfirmedUsd: 0,
      error: null,
      location: world.ports.files.locate(`results/routing/${result.runId}/result.json`),
    };
    expect([world.notices.topic, world.notices.bus]).toEqual([[notice], [notice]]);
    expect(await world.ports.records.query("open")).toEqual([]);
    expect(readdirSync(world.ports.scratch)).toEqual([]);
  });

  test("gives one run of the whole folder, whatever the order, delay and repetition of events and steps", async () => {
    const files = Object.entries(taskFiles());
    const upload = fc.record({ gap: fc.nat(9), delays: fc.array(fc.nat(40), { minLength: 1, maxLength: 3 }) });
    const whole = { minLength: files.length, maxLength: files.length };
    const repeats = fc.infiniteStream(fc.constantFrom("once", "again", "beside"));
    const property = fc.asyncProperty(
      fc.shuffledSubarray(files, whole),
      fc.array(upload, whole),
      repeats,
      async (order, timing, repeat) => {
        const world = intakeWorld();
        world.hooks.invoke = async (event, ports) => {
          const how = repeat.next().value;
          if (how === "again") await runIntakeStep(event, ports);
          return (await Promise.all(range(how === "beside" ? 2 : 1).map(() => runIntakeStep(event, ports))))[0];
        };
        const due = range(100).map(() => []);
        let second = 0;
        for (const [index, [name, text]] of order.entries()) {
          second += timing[index].gap;
          const at = second;
          due[at].push(() => {
            const event = world.bucket.put(PREFIX + name, text);
            for (const delay of timing[index].delays) due[at + delay].push(() => world.send(event));
          });
        }
        for (const actions of due) {
          for (const action of actions) action();
          await world.pass(1);
        }
        await world.pass();
        expect(world.runs).toHaveLength(1);
        expect((await world.snapshotOf(world.runs[0])).rows).toEqual({
          train: 24,
          validation: 16,
          test: 40,
          mustPass: 0,
        });
        expect(new Set(world.intakes.map(({ status }) => status))).toEqual(new Set(["SUCCEEDED"]));
      },
    );
    await fc.assert(property, { numRuns: 12 });
  });

  test("of many files has one execution that waits, and the others end after one step", async () => {
    const world = intakeWorld();
    const parts = range(100).map((part) => [`rows/${part}.csv`, ticketsCsv("all", 2, 2 * part)]);
    const events = await world.sync({ ...taskFiles({ data: "rows" }), ...Object.fromEntries(parts) });
    const later = world.steps.filter(({ step }) => step !== "Register");
    expect(world.steps.length - later.length).toBe(events.length);
    expect(later.map(({ step }) => step)).toEqual(["Look", "Look", "Admit"]);
    expect(world.runs).toHaveLength(1);
  });

  test("wakes no function for a file in a folder that is ignored", async () => {
    const world = intakeWorld();
    await world.sync({ ".git/HEAD": "x", ".espo/a": "x", ".venv/lib/a.py": "x", "web/node_modules/a/b.js": "x" });
    expect([world.steps, world.intakes.map(({ status }) => status)]).toEqual([[], Array(4).fill("SUCCEEDED")]);

    await world.sync(taskFiles(), "tasks/node_modules/");
    await world.sync(taskFiles({ name: "other" }), "tasks/my.git/");
    expect(world.runs).toHaveLength(2);
  });

  test("is read as it was pinned, and a change that comes meanwhile runs next", async () => {
    const world = intakeWorld();
    world.hooks.invoke = (event, ports) => {
      if (event.step === "Admit" && world.runs.length === 0) world.send(world.bucket.put(`${PREFIX}prompt.md`, "New."));
      return runIntakeStep(event, ports);
    };
    await world.sync();
    await world.complete(world.runs[0]);
    await world.pass();
    const snapshots = await Promise.all(world.runs.map(world.snapshotOf));
    expect(snapshots.map(({ task }) => task.prompt)).toEqual([STARTING_PROMPT, "New."]);
  });

  test("that pauses for less than the quiet period is read whole", async () => {
    const world = intakeWorld({ quietSeconds: 60 });
    for (const event of world.put(PREFIX, { ...taskFiles({ data: "rows" }), "rows/1.csv": ticketsCsv("all", 60) }))
      world.send(event);
    await world.pass(59);
    world.send(world.bucket.put(`${PREFIX}rows/2.csv`, ticketsCsv("all", 60, 60)));
    await world.pass(200);
    expect(world.runs).toHaveLength(1);
    const { train, validation, test } = (await world.snapshotOf(world.runs[0])).rows;
    expect(train + validation + test).toBe(120);
  });

  test("waits for an open multipart upload, but not for one that was abandoned", async () => {
    const world = intakeWorld();
    world.bucket.unfinished.push({ key: `${PREFIX}big.csv`, startedAt: world.clock.now });
    await world.sync();
    await world.pass(3000);
    expect(world.runs).toEqual([]);
    await world.pass(900);
    expect(world.runs).toHaveLength(1);
  });

  test("does not wait for an interrupted upload of a file that has since arrived", async () => {
    const world = intakeWorld();
    world.bucket.unfinished.push({ key: `${PREFIX}train.csv`, startedAt: world.clock.now - 1000 });
    await world.sync();
    expect(world.runs).toHaveLength(1);
  });

  test("reads neither deleted objects nor clutter", async () => {
    const world = intakeWorld();
    world.put(PREFIX, { "rows/old.csv": "broken", "rows/": "", "": "", ".git/HEAD": "x" });
    world.bucket.remove(`${PREFIX}rows/old.csv`);
    const { "espo.yaml": yaml, "prompt.md": prompt } = taskFiles({ data: "rows" });
    await world.sync({ "espo.yaml": yaml, "prompt.md": prompt, "rows/new.csv": ticketsCsv("all", 80) });
    expect(world.runs).toHaveLength(1);
    expect(world.bucket.downloads.sort()).toEqual(
      ["espo.yaml", "prompt.md", "rows/new.csv"].map((name) => PREFIX + name),
    );
  });

  test("outside any task's folder starts nothing", async () => {
    const world = intakeWorld();
    await world.sync({ "notes.txt": "x", "empty/": "" }, "tasks/");
    expect(world.intakes.map(({ status }) => status)).toEqual(["SUCCEEDED", "SUCCEEDED"]);
    expect([world.runs, world.notices.topic]).toEqual([[], []]);
  });
});

describe("keys", () => {
  const percent = (key) => key.split("/").map(encodeURIComponent).join("/");
  const spellings = { plain: (key) => key, percent, form: (key) => percent(key).replaceAll("%20", "+") };
  const folders = { "Café tickets": "Cafe-tickets", "C++ 100%": "C-100", "a%20b": "a-20b" };

  test.each(Object.keys(spellings))("with spaces, plus signs and accents work in a %s event", async (spelling) => {
    const world = intakeWorld();
    for (const folder of Object.keys(folders)) {
      const { "prompt.md": prompt, ...files } = unnamed({ prompt: "thé + me.md" });
      const [event] = world.put(`tasks/${folder}/`, { "thé + me.md": prompt, ...files });
      event.detail.object.key = spellings[spelling](event.detail.object.key);
      world.send(event);
    }
    await world.pass();
    expect(world.intakes.map(({ output }) => output.name)).toEqual(Object.values(folders));
  });

  test("that could mean two folders go to the one that holds the event's version", async () => {
    const world = intakeWorld();
    world.put("tasks/a+b/", taskFiles({ name: "plus" }));
    const [{ detail }] = world.put("tasks/a b/", taskFiles({ name: "space" }));
    const intake = world.send(objectCreated({ key: "tasks/a+b/espo.yaml", versionId: detail.object["version-id"] }));
    await world.pass();
    expect(intake.output.name).toBe("space");
  });

  test.each(["NFC", "NFD"])("that macOS decomposed are found from a task file in %s", async (form) => {
    const world = intakeWorld();
    await world.sync({ ...taskFiles({ prompt: "thé.md".normalize(form) }), ["thé.md".normalize("NFD")]: "Route." });
    expect(world.runs).toHaveLength(1);
  });

  test.each(["../../out.csv", "a//b.csv", "a\\b.csv", "x".repeat(256), "prompt.md/inner"])(
    "that no folder can hold are refused before any download: %#",
    async (name) => {
      const world = intakeWorld();
      await world.sync({ ...taskFiles(), [name]: "x" });
      expect(await world.errorsOf()).toContain("Remove it, or upload it by another name.");
      expect([world.runs, world.bucket.downloads]).toEqual([[], []]);
    },
  );
});

describe("a bad task", () => {
  test("leaves its errors and one notice, spends nothing, and is cleared by a good upload", async () => {
    const world = intakeWorld();
    const [event] = await world.sync(taskFiles({ metric: "exakt" }));
    world.send(event);
    await world.pass();
    expect(await world.errorsOf()).toMatch(/^espo\.yaml:\d+: .*exakt/);
    expect(world.intakes.filter(({ error }) => error === "InputError")).toHaveLength(1);
    const location = world.ports.files.locate("results/routing/errors.txt");
    expect(world.notices.topic).toMatchObject([{ status: "refused", costUsd: 0, location }]);
    expect(JSON.stringify(world.notices.topic)).not.toContain("exakt");
    expect([world.runs, readdirSync(world.ports.scratch)]).toEqual([[], []]);

    await world.sync({ "espo.yaml": taskFiles()["espo.yaml"] });
    expect([await world.errorsOf(), world.runs.length]).toEqual([undefined, 1]);
  });

  test.each([
    [{ "prompt.md": "x" }, "tasks/routing/: The folder has no espo.yaml."],
    [{ ...taskFiles(), "espo.yml": "" }, "tasks/routing/: The folder has both"],
    [taskFiles({ prompt: "../other/prompt.md" }), "leads outside the task's folder"],
    [taskFiles({ reflection: undefined }), "needs a reflection model"],
  ])("is told its fault: %#", async (files, message) => {
    const world = intakeWorld();
    await world.sync(files);
    expect(await world.errorsOf()).toContain(message);
  });

  test.each([
    [1, 401 * 2 ** 20, "400 MB"],
    [5001, 1, "5,000 files"],
  ])("of %i objects of %i bytes is refused unread", async (count, bytes, limit) => {
    const world = intakeWorld();
    world.send(range(count).map((index) => world.bucket.put(`${PREFIX}${index}.csv`, "", bytes))[0]);
    await world.pass();
    expect(await world.errorsOf()).toContain(`over the limit of ${limit}`);
    expect(world.bucket.downloads).toEqual([]);
  });

  test("that intake cannot read is reported, and leaves nothing behind", async () => {
    const world = intakeWorld();
    world.ports.uploads.download = () => Promise.reject(new Error("Access Denied"));
    await world.sync();
    expect(await world.errorsOf()).toContain("Access Denied");
    expect(world.notices.bus).toMatchObject([{ status: "refused", error: "IntakeFailed" }]);
    expect([await world.ports.records.query("open"), readdirSync(world.ports.scratch)]).toEqual([[], []]);
  });
});

describe("a name", () => {
  test("that another folder has is refused", async () => {
    const world = intakeWorld();
    await world.sync(unnamed(), "tasks/my task/");
    await world.sync(unnamed({ seed: 1 }), "tasks/my-task/");
    expect(await world.errorsOf("my-task")).toContain("belongs to the task in tasks/my task/");
    expect(world.runs).toHaveLength(1);
  });

  test.each(["emptied", "renamed"])("passes on once its folder is %s", async (how) => {
    const world = intakeWorld();
    await world.sync(taskFiles(), "tasks/first/");
    await world.complete(world.runs[0]);
    if (how === "renamed") await world.sync(taskFiles({ name: "other" }), "tasks/first/");
    else for (const name of Object.keys(taskFiles())) world.bucket.remove(`tasks/first/${name}`);
    await world.sync(taskFiles({ seed: 1 }), "tasks/second/");
    expect((await world.snapshotOf(world.runs.at(-1))).task).toMatchObject({ name: "routing", seed: 1 });
  });

  test("that a submission shares with a folder is noted", async () => {
    const world = intakeWorld();
    await world.sync();
    await world.complete(world.runs[0]);
    await world.submit(taskFiles(), { seed: 1 });
    expect((await world.snapshotOf(world.runs[1])).notes.join()).toContain("with tasks/routing/");
  });
});

describe("a submission", () => {
  test("starts at once, with its overrides and its folder's name", async () => {
    const world = intakeWorld();
    const { output } = await world.submit(unnamed(), { seed: 7 }, "My task");
    expect(output).toEqual({ runId: world.runs[0].input.runId, name: "My-task" });
    expect((await world.snapshotOf(world.runs[0])).task.seed).toBe(7);
    expect(await world.recordOf(world.runs[0])).toMatchObject({ status: "running", attempt: world.runs[0].name });
  });

  test("finds its run running or finished", async () => {
    const world = intakeWorld();
    const { output } = await world.submit();
    expect((await world.submit()).output).toEqual(output);
    await world.complete(world.runs[0]);
    expect((await world.submit()).output).toEqual(output);
    expect(world.runs).toHaveLength(1);
  });

  test("fails with its problems", async () => {
    const world = intakeWorld();
    const intake = await world.submit(taskFiles(), { student: "nobody" });
    expect(intake).toMatchObject({ error: "InputError", cause: expect.stringMatching(/^--student: /) });
    expect(await world.ports.files.read("results/routing/errors-id-0.txt")).toBe(`${intake.cause}\n`);
  });

  test("cannot name another part of the bucket", async () => {
    const world = intakeWorld();
    const intake = world.send({ submission: "results/routing/" });
    await world.pass();
    expect(intake).toMatchObject({ error: "InputError", cause: expect.stringContaining("The input must be") });
  });
});
