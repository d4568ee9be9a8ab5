import { countBy, range } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { seededRandom } from "../../../src/base/random.ts";
import { requestKey } from "../../../src/models/request-key.ts";
import { gepaCalls, metricCallsOf } from "../../../src/optimizers/gepa/budget.ts";
import { seededRng } from "../../../src/optimizers/gepa/rng.ts";
import { gepaSettingsOf } from "../../../src/optimizers/gepa/settings.ts";
import { runState } from "../../../src/states/index.ts";
import { joinSteps } from "../../../src/task/program.ts";
import { isSecondTry } from "../../reflection/second-try.ts";
import { laptopHarness, withoutUsage } from "../../support/laptop-run.ts";
import { memoryHarness } from "../../support/memory-run.ts";
import {
  currentPromptIn,
  isReflection,
  queueOf,
  ruleFor,
  STARTING_PROMPT,
  scriptedModels,
  scriptedStudent,
  textOf,
} from "../../support/scripted-task.ts";
import { ROUTE_PROMPT, STEPS, TOPIC_PROMPT, taught } from "../../support/two-step-task.ts";
import { mergingHarness, proposing } from "./support.ts";

const small = (optimizer = {}, more = {}) => ({
  train: 8,
  validation: 8,
  test: 16,
  concurrency: 4,
  optimizer: { name: "gepa", metricCalls: 60, ...optimizer },
  ...more,
});
const reflecting = (reflect) => (request) => (isReflection(request) ? reflect(request) : scriptedStudent(request));
const repeats = (harness) => harness.requests.length - Object.keys(countBy(harness.requests, requestKey)).length;

test("one iteration on three word problems takes the minibatch from 1 of 3 to 3 of 3, and accepts the child", async () => {
  const starting = "Answer the word problem.";
  const improved = `${starting} Give just the number. Sums of money take two decimals. Count only whole groups.`;
  const problems = [
    ["Ten pens at $1.25 each come to what?", "12.50", "$12.5", "Leave out the dollar sign and show the cents."],
    ["How many dozen-egg boxes do 40 eggs fill completely?", "3", "3.33", "A part-filled box does not count."],
    ["At 60 km an hour how far does a train get in 2.5 hours?", "150", "150", ""],
  ];
  const validationRow = ["Four stamps at $0.60 each come to what?", "2.40", "$2.4", ""];
  const csv = (rows) => ["text,answer,feedback", ...rows.map(([text, gold, , why]) => [text, gold, why])].join("\n");
  const harness = memoryHarness({
    settings: { test: 0, optimizer: { name: "gepa", metricCalls: 2 } },
    files: { "prompt.md": starting, "train.csv": csv(problems), "validation.csv": csv([validationRow]) },
    respond(request) {
      if (isReflection(request)) return proposing(improved);
      const [, gold, weak] = [...problems, validationRow].find(([text]) => text === textOf(request));
      return request.system === improved ? gold : weak;
    },
  });
  const result = await harness.run();

  const [reflection, ...others] = harness.reflectionRequests().map(textOf);
  expect(others).toEqual([]);
  for (const [text, gold, weak, why] of problems) {
    expect(reflection).toContain(`<input>${text}</input>\n<reply>${weak}</reply>\n<expected>${gold}</expected>`);
    expect(reflection).toContain(why);
  }
  expect(reflection).not.toContain("stamps");
  expect(harness.studentRequests().map(({ system }) => system)).toEqual([
    ...Array(1 + 3).fill(starting),
    ...Array(3 + 1).fill(improved),
  ]);
  expect(result.candidates).toMatchObject([
    { id: "c0", validationScore: 0 },
    { id: "c1", prompt: improved, origin: "reflective-mutation", parents: ["c0"], validationScore: 1 },
  ]);
  expect(result.prompt).toBe(improved);
  expect(result.notes).toContain("GEPA used 8 metric calls, on a budget of 2, in 1 iteration (children accepted: 1).");
});

describe("a program of two steps", () => {
  test("gets a merge that beats both of its parents", async () => {
    const result = await (await laptopHarness(mergingHarness())).run();
    const program = (topic, route) => joinSteps(Object.entries({ topic, route }));
    expect(result.candidates).toMatchObject([
      { validationScore: 2 / 8 },
      { parents: ["c0"], validationScore: 4 / 8, prompt: program(taught(TOPIC_PROMPT), ROUTE_PROMPT) },
      { parents: ["c0"], validationScore: 5 / 8, prompt: program(TOPIC_PROMPT, taught(ROUTE_PROMPT)) },
      {
        origin: "merge",
        parents: ["c1", "c2"],
        validationScore: 7 / 8,
        prompt: program(taught(TOPIC_PROMPT), taught(ROUTE_PROMPT)),
      },
    ]);
    expect(result).toMatchObject({ verdict: "better", winner: { id: "c3" }, usage: { reflectionCalls: 2 } });
  });

  test("shows each reflection its own step's input and reply", async () => {
    const harness = memoryHarness(mergingHarness());
    await harness.run();
    const [topic, route] = harness.reflectionRequests().map(textOf);
    expect(topic).toMatch(/<input>train ticket \d about boats<\/input>\n<reply>boats<\/reply>/);
    expect(route).toContain("<input>boats</input>\n<reply>green</reply>");
  });

  test("never reflects on a fixed step", async () => {
    const harness = memoryHarness(mergingHarness({ steps: [{ ...STEPS[0], fixed: true }, STEPS[1]] }));
    const { winner } = await harness.run();
    expect(winner.testScore).toBe(5 / 8);
    for (const request of harness.reflectionRequests()) expect(currentPromptIn(request)).toContain(ROUTE_PROMPT);
  });
});

describe("gepa-constrained", () => {
  const maxLength = Math.floor(1.2 * STARTING_PROMPT.length);
  const padded = (length) => `Route. ${["coats", "drums", "eggs"].map(ruleFor).join(" ")}`.padEnd(length, "!");

  test("accepts a prompt of 1.2 times the starting prompt's length, and rejects one more character", async () => {
    const respond = reflecting((request) => proposing(padded(isSecondTry(request) ? maxLength : maxLength + 1)));
    const harness = memoryHarness({
      settings: small({ name: "gepa-constrained", minibatch: 8, metricCalls: 9 }),
      respond,
    });
    const result = await harness.run();
    expect(textOf(harness.reflectionRequests()[0])).toContain(`${maxLength} characters at most`);
    expect(result.refused).toMatchObject([{ kind: "longer", attempt: 1 }]);
    expect(result.candidates[1].prompt).toBe(padded(maxLength));
  });

  test("has a length limit that plain gepa lacks", async () => {
    const respond = reflecting(() => proposing(padded(5 * maxLength)));
    const result = await memoryHarness({ settings: small({ minibatch: 8, metricCalls: 9 }), respond }).run();
    expect(result.candidates[1].prompt).toBe(padded(5 * maxLength));
    await expect(memoryHarness({ settings: small({ maxLengthRatio: 2 }) }).run()).rejects.toThrow(/maxLengthRatio/);
  });
});

describe("the budget", () => {
  const size = (validation, steps = 1) => ({ rows: { train: 8, validation, test: 0, mustPass: 0 }, steps });
  const settingsOf = (optimizer) => gepaSettingsOf({ optimizer: { name: "gepa", ...optimizer } });

  test("has DSPy's presets", () => {
    const presets = (...args) =>
      ["light", "medium", "heavy"].map((metricCalls) => metricCallsOf(settingsOf({ metricCalls }), size(...args)));
    expect(presets(30)).toEqual([500, 840, 1245]);
    expect(presets(80, 2)).toEqual([1210, 1600, 1885]);
  });

  test.each([
    ["learns", scriptedModels],
    ["is always right", (request) => queueOf(/about (\w+)/.exec(textOf(request))[1])],
    ["never improves", reflecting((request) => proposing(`Route it, ${request.sample % 1000}.`))],
    ["gets no usable proposal", reflecting(() => "No.")],
  ])("is forecast with a range that holds a run that %s", async (_, respond) => {
    const { usage } = await memoryHarness({ settings: small({}, { test: 0 }), respond }).run();
    const [low, high] = ["low", "high"].map((scenario) =>
      gepaCalls(settingsOf({ metricCalls: 60 }), size(8), scenario),
    );
    expect(usage.studentCalls).toBeGreaterThanOrEqual(low.pairs);
    expect(usage.studentCalls).toBeLessThanOrEqual(high.pairs);
    expect(usage.reflectionCalls).toBeLessThanOrEqual(high.reflectionCalls);
  });

  test("counts stored replies too, so a second run finds the same candidates", async () => {
    const harness = memoryHarness({ settings: small() });
    const first = await harness.run();
    const second = await harness.run({ overrides: { maxCostUsd: 4 } });
    expect(second.runId).not.toBe(first.runId);
    expect(second.candidates).toEqual(first.candidates);
    expect(second.usage.reflectionCalls).toBe(0);
  });

  test.each([64, 70, 78, 86])("is cut short by a cap of %i calls, and the winner is still tested", async (maxCalls) => {
    const harness = memoryHarness({ settings: small({ metricCalls: "heavy" }, { maxCalls }) });
    const result = await harness.run();
    expect(harness.requests.length).toBeLessThanOrEqual(maxCalls);
    expect(result).toMatchObject({ status: "budget_exhausted", rows: { test: 16 } });
    const scores = result.candidates.map(({ validationScore }) => validationScore ?? 0);
    expect(result.winner.id).toBe(`c${scores.indexOf(Math.max(...scores))}`);
  });

  test("is cut short by a cap in dollars that the minibatches use up", async () => {
    const respond = (request) => ({ text: queueOf(/about (\w+)/.exec(textOf(request))[1]), output: 4000 });
    const harness = memoryHarness({
      settings: small({ metricCalls: "heavy" }, { train: 200, maxCostUsd: 0.5 }),
      respond,
    });
    expect(await harness.run()).toMatchObject({ status: "budget_exhausted", verdict: "unchanged" });
    expect(harness.billedUsd()).toBeLessThanOrEqual(0.5);
    expect(harness.requests.filter((request) => textOf(request).startsWith("train")).length).toBeGreaterThan(3);
  });
});

test("a parent is drawn in proportion to its weight, and evenly when every weight is 0", () => {
  const shares = (weights) => {
    const drawn = countBy(range(2000), (iteration) => seededRng(0, iteration).pick(new Map(weights)));
    return weights.map(([key]) => (drawn[key] ?? 0) / 2000);
  };
  const near = (...expected) => expected.map((share) => expect.closeTo(share, 1));
  expect(shares([7, 2, 4, 9].map((key, index) => [key, [1, 6, 3, 0][index]]))).toEqual([...near(0.1, 0.6, 0.3), 0]);
  expect(shares([3, 5].map((key) => [key, 0]))).toEqual(near(0.5, 0.5));
});

describe("when every reflection call", () => {
  test.each([401, 529])("fails with %i, the run fails with the cause, and resumes once it is fixed", async (status) => {
    const harness = await laptopHarness({ settings: small(), respond: reflecting(() => ({ status })) });
    const failed = await harness.run();
    expect(failed.status).toBe("failed");
    expect(failed.error.message).toMatch(status === 401 ? /key/ : /is not answering/);

    harness.script.respond = scriptedModels;
    const clean = await memoryHarness({ settings: small() }).run();
    expect((await harness.run()).candidates).toEqual(clean.candidates);
  });

  test("is cut off, the search stops after ten iterations and says why", async () => {
    const respond = reflecting(() => ({ text: '{"prompt": "Route', stop: "cut-off" }));
    const result = await memoryHarness({ settings: small({ metricCalls: "heavy" }), respond }).run();
    expect(result).toMatchObject({ verdict: "unchanged", usage: { reflectionCalls: 20 } });
    expect(result.refused.map(({ kind }) => kind)).toEqual(Array(20).fill("cut-off"));
    expect(result.notes).toEqual([
      "20 proposals were rejected before scoring (cut-off: 20).",
      expect.stringContaining("in 10 iterations"),
      "It stopped when 10 reflections in a row gave no usable proposal.",
    ]);
  });
});

describe("a run with a merge gives the same result", () => {
  const never = new Promise(() => {});

  /** Kills the run at the first write for which `fatal` is true. Later writes and calls hang, so nothing cleans up. */
  function runUntil(harness, fatal) {
    const { records, models } = harness.ports;
    return new Promise((resolve, reject) => {
      let dead = false;
      const die = () => setImmediate(resolve) && never;
      const put = (key, ...rest) => {
        dead ||= fatal(key.sort);
        return dead ? die() : records.put(key, ...rest);
      };
      const send = (...args) => (dead ? die() : models.send(...args));
      harness.run({ ports: { records: { ...records, put }, models: { ...models, send } } }).then(resolve, reject);
    });
  }
  const merging = () => memoryHarness(mergingHarness({ concurrency: 1 }));

  test("when killed at any of its decisions and started again", async () => {
    const writes = [];
    const clean = await runUntil(merging(), (name) => void writes.push(name));
    const random = seededRandom("kills");
    const points = [
      ...range(writes.length).filter((index) => /^(gepa|generation|wave|selection)/.test(writes[index])),
      ...range(6).map(() => Math.floor(random() * writes.length)),
    ];
    expect(points.length).toBeGreaterThan(20);

    for (const point of points) {
      const harness = merging();
      let written = 0;
      expect(await runUntil(harness, () => written++ === point)).toBeUndefined();
      expect(withoutUsage(await harness.run()), writes[point]).toEqual(withoutUsage(clean));
      expect(repeats(harness), writes[point]).toBeLessThanOrEqual(1);
    }
  });

  test.each([
    ["one after the other", async (invoke) => (await invoke()) && invoke()],
    ["at once", async (invoke) => (await Promise.all([invoke(), invoke()]))[0]],
  ])("when every handler runs twice, %s", async (_, twice) => {
    const result = await merging().run({ invokeState: (event, ports) => twice(() => runState(event, ports)) });
    expect(withoutUsage(result)).toEqual(withoutUsage(await merging().run()));
  });
});
