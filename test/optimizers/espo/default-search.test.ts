import { countBy, range, uniq } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { DAY_MS } from "../../../src/base/time.ts";
import { ADAPTIVE_STRATEGIES } from "../../../src/optimizers/espo/prompts/strategies.ts";
import { memoryHarness } from "../../support/memory-run.ts";
import {
  currentPromptIn,
  isDiagnosis,
  isProposal,
  isReflection,
  queueOf,
  ruleFor,
  STARTING_PROMPT,
  scriptedDiagnosis,
  scriptedStudent,
  TOPICS,
  textOf,
} from "../../support/scripted-task.ts";

const operatorOf = (request) =>
  Object.keys(ADAPTIVE_STRATEGIES).find((name) =>
    ADAPTIVE_STRATEGIES[name].instructions.some((instruction) => textOf(request).includes(instruction)),
  );
const withRules = (...topics) => [STARTING_PROMPT, ...topics.map(ruleFor)].join("\n");
const nextRule = (prompt) => ruleFor(TOPICS.slice(2).find((topic) => !prompt.includes(ruleFor(topic))));

/** `writers` holds a function for each operator, from the parent to the reply. Other operators give no usable reply. */
function search(writers, { student = scriptedStudent, files = {}, ...settings } = {}) {
  const harness = memoryHarness({
    settings: { train: 64, validation: 32, test: 16, ...settings },
    files,
    respond(request) {
      if (!isReflection(request)) return student(request);
      if (isDiagnosis(request)) return scriptedDiagnosis(request);
      const reply = writers[operatorOf(request)]?.(currentPromptIn(request), textOf(request)) ?? "";
      return JSON.stringify(typeof reply === "string" ? { prompt: reply } : reply);
    },
  });
  const proposals = () => harness.requests.filter(isProposal);
  return {
    ...harness,
    operators: () => uniq(proposals().map(operatorOf)),
    textsOf: (operator) => proposals().flatMap((request) => (operatorOf(request) === operator ? textOf(request) : [])),
  };
}

const byVariant = (first, second) => (_, text) =>
  text.includes(ADAPTIVE_STRATEGIES["factual-injection"].instructions[0]) ? first : second;

describe("the rounds", () => {
  const growing = {
    refinement: (parent) => `${parent}\n${nextRule(parent)}`,
    "factual-injection": () => withRules("coats"),
  };

  test("go on while each gains, and stop when no error is left", async () => {
    const result = await search(growing).run();
    expect(result.winner).toMatchObject({ prompt: withRules(...TOPICS.slice(2)), testScore: 1 });
    expect(result.candidates.map(({ round }) => round)).toEqual([0, 0, 1, 2, 3, 4, 5]);
  });

  test("stop at `rounds`", async () => {
    const result = await search(growing, { optimizer: { rounds: 1 } }).run();
    expect(result.winner.prompt).toBe(withRules(...TOPICS.slice(2, 4)));
  });

  test("stop after one that gains nothing", async () => {
    const task = search({ ...growing, refinement: (parent) => `${parent}\nBe quick.` });
    expect((await task.run()).winner.prompt).toBe(withRules("coats"));
    expect(task.textsOf("refinement")).toHaveLength(1);
  });
});

test("a hopeless candidate is dropped after its first rows, and the leader is scored on them all", async () => {
  const task = search(
    { "factual-injection": byVariant(withRules("coats", "drums"), `${STARTING_PROMPT} Say nothing.`) },
    { student: (request) => (request.system.includes("Say nothing.") ? "..." : scriptedStudent(request)) },
  );
  const { candidates, winner } = await task.run();
  expect(candidates.map(({ trainingRows }) => trainingRows)).toEqual([64, 64, 12]);
  expect(winner.id).toBe("c1");
});

test("no validation row is scored until the last proposal is written, so the verdict counts them", async () => {
  const task = search({ "factual-injection": byVariant(withRules("coats"), withRules("drums", "eggs", "flags")) });
  const { verdict, comparison } = await task.run();
  const firstValidation = task.requests.findIndex((request) => textOf(request).startsWith("validation"));
  expect(firstValidation).toBeGreaterThan(task.requests.findLastIndex(isReflection));
  expect(verdict).toBe("better");
  expect(comparison.validation).toMatchObject({ rows: 32, gain: 0.375, challengers: 2 });
});

test("a run on a later day scores the starting prompt afresh on the validation rows alone", async () => {
  const task = search({ "factual-injection": () => withRules("coats") }, { promote: "manual" });
  await task.run();
  task.clock.now += DAY_MS;
  const earlier = task.requests.length;
  const { comparison } = await task.run({ overrides: { seed: 1 } });
  const again = task.requests.slice(earlier).filter(({ system }) => system === STARTING_PROMPT);
  expect(countBy(again, (request) => textOf(request).split(" ")[0])).toEqual({ validation: 32, test: 16 });
  expect(comparison.validation).toMatchObject({ rows: 32 });
});

test("the starting prompt stays in a long race on the validation rows", async () => {
  const writers = {
    "factual-injection": byVariant(withRules("coats"), withRules("drums")),
    refinement: (parent) => `${parent}\n${nextRule(parent)}`,
  };
  const { candidates, comparison } = await search(writers, { validation: 160, optimizer: { rounds: 1 } }).run();
  expect(candidates[0].validationRows).toBe(160);
  expect(candidates.some(({ validationRows }) => validationRows === 50)).toBe(true);
  expect(comparison.validation).toMatchObject({ rows: 160, challengers: 3 });
});

describe("cuts are proposed", () => {
  const LONGER = `${STARTING_PROMPT}\n${"Be kind to everyone. ".repeat(25)}`;
  test.each([
    ["not for a short prompt", {}, []],
    ["for a longer one", { files: { "prompt.md": LONGER } }, ["consolidation", "ablation"]],
    ["when they are asked for", { optimizer: { strategies: ["ablation"] } }, ["ablation"]],
    ["when there is no error", { files: { "prompt.md": withRules(...TOPICS) } }, ["consolidation", "ablation"]],
  ])("%s", async (_, settings, cuts) => {
    const task = search({}, settings);
    await task.run();
    expect(task.operators().filter((name) => ["consolidation", "ablation"].includes(name))).toEqual(cuts);
  });
});

describe("the evidence", () => {
  function student(request) {
    if (textOf(request).endsWith("hats")) return { text: "Well, this", stop: "cut-off" };
    return textOf(request).endsWith("gates") ? "blue" : scriptedStudent(request);
  }

  test("names the student, and counts labels and format faults", async () => {
    const task = search({}, { student, metric: "exact" });
    await task.run();
    for (const text of [textOf(task.requests.find(isDiagnosis)), task.textsOf("factual-injection")[0]]) {
      expect(text).toContain("The student is the model claude-haiku-5-5. Its reply is cut off after 4,096 tokens");
      expect(text).toContain("blue 16/16, green 16/24, red 16/24");
      expect(text).toContain("8 cut off at the token limit");
      expect(text).toContain("32 with something other than one expected answer");
    }
  });

  test("shows three correct rows of each label to the diagnosis", async () => {
    const task = search({});
    await task.run();
    const diagnosis = textOf(task.requests.find(isDiagnosis));
    for (const topic of ["apples", "boats"]) {
      const rows = `(<input>train ticket \\d+ about ${topic}</input>\n){3}`;
      expect(diagnosis).toMatch(new RegExp(`<expected>${queueOf(topic)}</expected>\n${rows}</example>`));
    }
  });

  test("shows a merge the rows where its parents differ, and a refinement what was tried", async () => {
    const task = search(
      {
        "factual-injection": () => withRules("coats"),
        refinement: () => withRules("coats", "drums", "eggs"),
        "diagnostic-revision": () => withRules("flags"),
      },
      { optimizer: { racing: false, rounds: 2 } },
    );
    await task.run();
    const [, otherWins, currentWins] = task.textsOf("cross-pollination")[0].split(/The \w+ prompt does better on /);
    const topicsIn = (text) => uniq([...text.matchAll(/about (\w+)<\/input>/g)].map(([, topic]) => topic)).sort();
    expect([topicsIn(otherWins), topicsIn(currentWins)]).toEqual([["coats"], ["flags"]]);
    expect(task.textsOf("refinement").at(-1)).toContain(
      `- Better on 8 and worse on 24 of 64 rows, and it said: ${ruleFor("flags")}`,
    );
  });
});

test("a long prompt is edited, and a whole rewrite of it is rejected", async () => {
  const policies = range(80).map((number) => `Policy ${number} applies to every reply.`);
  const long = [STARTING_PROMPT, ...policies].join("\n");
  const rules = TOPICS.slice(2).map(ruleFor).join("\n");
  const writers = {
    "diagnostic-revision": () => ({ edits: [{ action: "insert", first: 1, last: 1, text: rules }] }),
    consolidation: () => STARTING_PROMPT,
  };
  const task = search(writers, { files: { "prompt.md": long } });
  const { winner, refused } = await task.run();
  expect(winner.prompt).toBe([STARTING_PROMPT, rules, ...policies].join("\n"));
  expect(refused).toContainEqual(expect.objectContaining({ operator: "consolidation", kind: "malformed" }));
  expect(task.requests.filter(isProposal).every(({ schema }) => "edits" in schema.properties)).toBe(true);
});

test("a proposal that quotes a short row whole is rejected", async () => {
  const task = search({ "factual-injection": () => `${STARTING_PROMPT}\n"Train ticket 10 about coats": blue` });
  const { candidates, refused } = await task.run();
  expect(candidates).toHaveLength(1);
  expect(refused).toContainEqual(expect.objectContaining({ operator: "factual-injection", kind: "copied" }));
});
