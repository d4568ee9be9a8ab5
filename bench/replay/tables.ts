import { groupBy, mean, meanBy, range, uniq } from "es-toolkit";
import { percent, points, wholeNumber } from "../../src/base/format.ts";
import { promptLength } from "../../src/task/prompt-text.ts";
import { markdownTable } from "../markdown-table.ts";
import { type Recording, scoresOf } from "./recording.ts";
import { type Choice, type Dealt, deal, replayDefault, replayPaper } from "./replay.ts";

const TRIALS = 1000;

type Replay = (candidates: Dealt[], recording: Recording, trial: number) => Choice;

const keepStart: Replay = ([winner]) => ({ winner: winner as Dealt, studentCalls: 0 });
const byPaper: Replay = (candidates, { search }, trial) => replayPaper(candidates, search.student.calls, trial);
const byDefault: Replay = (candidates, _, trial) => replayDefault(candidates, trial);

/** Each row names the search that wrote the candidates, and the rules that choose among them. */
const ROWS: [label: string, candidatesOf: string, replay: Replay][] = [
  ["The starting prompt", "espo", keepStart],
  ["`espo-paper`", "espo-paper", byPaper],
  ["`espo`'s rules, on `espo-paper`'s candidates", "espo-paper", byDefault],
  ["`espo`", "espo", byDefault],
];

export function winnersTable(recordings: Recording[]): string {
  const tasks = uniq(recordings.map(({ task }) => task));
  const recorded = ROWS.filter(([, name]) => recordings.some(({ optimizer }) => optimizer.name === name));
  const rows = recorded.map(([label, name, replay]) => {
    const byTask = tasks.map((task) => {
      const recording = recordings.find((found) => found.task === task && found.optimizer.name === name);
      if (!recording) throw new Error(`There is no recording of ${name} on ${task}.`);
      return range(TRIALS).map((trial) => replay(deal(recording, trial), recording, trial));
    });
    const all = byTask.flat();
    return [
      label,
      ...[...byTask, all].map((choices) => percent(meanBy(choices, ({ winner }) => winner.testScore))),
      wholeNumber(meanBy(all, ({ studentCalls }) => studentCalls)),
      wholeNumber(meanBy(all, ({ winner }) => promptLength(winner.prompt))),
    ];
  });
  return markdownTable(["Winner's score", ...tasks, "Mean", "Student calls", "Characters"], rows);
}

/** What each way of proposing gains over its first parent, on all held-out rows. */
export function originTable(recordings: Recording[]): string {
  const proposals = recordings.flatMap(({ optimizer, candidates }) => {
    const scores = new Map(candidates.map(({ id, heldOut }) => [id, mean(scoresOf(heldOut))]));
    const scoreOf = (id = "") => scores.get(id) ?? 0;
    return candidates.slice(1).map(({ id, origin, parents, prompt }) => ({
      label: `\`${optimizer.name}\`: ${origin}`,
      overParent: scoreOf(id) - scoreOf(parents[0]),
      overStart: scoreOf(id) - scoreOf(candidates[0]?.id),
      length: promptLength(prompt),
    }));
  });
  const rows = Object.entries(groupBy(proposals, ({ label }) => label)).map(([label, group]) => [
    label,
    String(group.length),
    points(meanBy(group, ({ overStart }) => overStart)),
    points(meanBy(group, ({ overParent }) => overParent)),
    wholeNumber(meanBy(group, ({ length }) => length)),
  ]);
  return markdownTable(["Origin", "Candidates", "Points over the start", "Over the parent", "Characters"], rows);
}
