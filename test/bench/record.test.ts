import { readFileSync } from "node:fs";
import { join } from "node:path";
import { range, uniqBy } from "es-toolkit";
import { expect, test } from "vitest";
import { recordTasks } from "../../bench/replay/record.ts";
import { parseRecordOptions } from "../../bench/replay/record-options.ts";
import { readRecordings } from "../../bench/replay/recording.ts";
import { requestKey } from "../../src/models/request-key.ts";
import { scratchFolder, scriptedDiagnosis, textOf } from "../support/scripted-task.ts";
import { answerManually } from "./answer-manually.ts";
import { startUpstream } from "./upstream.ts";

const INTENTS = ["early", "late"];
const BETTER = `${readFileSync("bench/replay/tasks/cards/prompt.md", "utf8").trim()} Use the number.`;
const listed = JSON.parse(readFileSync("bench/replay/tasks/cards/rows.json", "utf8"));

test("a recording has every candidate's scores in the order of rows.json, and resumes from manual replies", async () => {
  const upstream = await startUpstream();
  const rows = range(10_010).map((n) => `Message ${n},${INTENTS[n % 2]}`);
  upstream.files = { "train.csv": ["text,category", ...rows, ""].join("\n") };
  const [out, recorded] = [scratchFolder(), scratchFolder()];
  const options = parseRecordOptions([
    ...["--student", "ollama/small", "--reflection", "manual/chat", "--tasks", "cards", "--concurrency", "4"],
    ...["--optimizer", "espo-paper", "--mirror", upstream.url, "--out", out, "--recorded", recorded],
  ]);
  const requests = [];
  const models = {
    preflight: async () => [],
    async send(request) {
      requests.push(request);
      const text = request.system === BETTER ? INTENTS[Number(/\d+/.exec(textOf(request))[0]) % 2] : "early";
      return { text, stop: "complete", tokens: { input: 7, cacheRead: 0, cacheWrite: 0, output: 2 }, latencyMs: 1 };
    },
  };
  const record = () => recordTasks(options, { models, signal: new AbortController().signal, say() {} });
  const reply = (text, schema) =>
    schema.properties.patterns
      ? scriptedDiagnosis({ messages: [{ content: text }] })
      : JSON.stringify({ prompt: BETTER });

  const [, answered] = await Promise.all([record(), answerManually(join(out, "manual/cards-espo-paper-0"), reply)]);

  const [recording] = await readRecordings(recorded);
  const [start, better] = recording.candidates;
  const evenRows = (numbers) => numbers.map((n) => 1 - (n % 2)).join("");
  expect(start.train).toBe(evenRows(listed.train.train));
  expect(start.heldOut).toBe(evenRows([...listed.validation.train, ...listed.test.train]));
  expect(better).toMatchObject({
    id: recording.winner,
    prompt: BETTER,
    train: "1".repeat(70),
    heldOut: "1".repeat(180),
  });
  // The search scores both prompts on the training and validation rows.
  expect(recording.search).toMatchObject({ student: { calls: 2 * (70 + 30) }, reflection: { calls: answered } });
  expect(recording.search.reflection.outputTokens).toBeGreaterThan(0);
  expect(uniqBy(requests, requestKey)).toHaveLength(2 * 250);

  // Nobody answers this time, so the search would hang if it asked again.
  await record();
  expect(await readRecordings(recorded)).toEqual([recording]);
  expect(requests).toHaveLength(2 * 250);
});
