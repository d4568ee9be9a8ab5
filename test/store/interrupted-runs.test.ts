/**
 * For each optimizer, the fixture holds the format 1 store of a run that stopped during its search. `unbroken` is the
 * result of the same run without the interruption.
 */
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { hashOf } from "../../src/base/hash.ts";
import { requestKey } from "../../src/models/request-key.ts";
import { oneStepModels } from "../demos/harness.ts";
import { memoryHarness } from "../support/memory-run.ts";
import {
  asksFor,
  currentPromptIn,
  isProposal,
  ruleFor,
  scriptedModels,
  TOPICS,
  textOf,
} from "../support/scripted-task.ts";

const FIXTURE = JSON.parse(gunzipSync(readFileSync("test/fixtures/interrupted-runs-format-1.json.gz")).toString());

/** The models that made ESPO's fixture. A proposal depends on its whole request, so a changed request fails the test. */
function recordedEspoModels(request) {
  if (!isProposal(request)) return scriptedModels(request);
  const [text, current] = [textOf(request), currentPromptIn(request)];
  if (asksFor("consolidation", request)) return JSON.stringify({ prompt: current.replace(" with great care", "") });
  const tag = hashOf(text);
  const unknown = TOPICS.slice(2).filter((topic) => !text.includes(ruleFor(topic)));
  const learned = [0, 1].map((digit) => unknown[Number.parseInt(tag[digit], 16) % unknown.length]);
  const rules = TOPICS.filter((topic) => learned.includes(topic) || text.includes(ruleFor(topic))).map(ruleFor);
  return JSON.stringify({ prompt: [current.split("\n")[0], ...rules, `Edition ${tag.slice(0, 4)}.`].join("\n") });
}

test.each([
  ["espo", { validation: 70, optimizer: { rounds: 1 } }, recordedEspoModels],
  ["gepa", { optimizer: { name: "gepa", metricCalls: 70 } }, oneStepModels],
  ["copro", { optimizer: { name: "copro", breadth: 3, depth: 2 } }, oneStepModels],
  ["mipro", { optimizer: "mipro" }, oneStepModels],
  ["few-shot", { optimizer: "few-shot" }, oneStepModels],
])("an interrupted %s run of format 1 resumes, and pays for no stored reply", async (name, settings, respond) => {
  const { records, files, unbroken } = FIXTURE[name];
  const harness = memoryHarness({ settings: { train: 8, validation: 8, test: 8, ...settings }, respond });
  for (const { key, value, expiresAt } of records) await harness.ports.records.put(key, value, { expiresAt });
  for (const [path, text] of Object.entries(files)) await harness.ports.files.write(path, text);

  expect(await harness.run()).toMatchObject(unbroken);

  const stored = records.flatMap(({ key }) => key.sort.match(/^reply#(.+)/)?.[1] ?? []);
  expect(stored.length).toBeGreaterThan(0);
  expect(harness.requests.length).toBeGreaterThan(0);
  expect(harness.requests.filter((request) => stored.includes(requestKey(request)))).toEqual([]);
});
