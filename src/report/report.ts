/** What report.html and summary.md are written from. Every list is bounded, and knows how long it was. */
import type { FinishedResult } from "../results/result.ts";

export interface Some<T> {
  shown: T[];
  total: number;
}

export interface Excerpt {
  text: string;
  /** In characters. */
  leftOut: number;
}

export interface ShownReply {
  reply: Excerpt;
  /** In a program, the replies that led to this one. */
  earlier?: { step: string; reply: Excerpt }[];
  score: number;
  /** By the metric's own threshold. */
  passed: boolean;
  feedback: Excerpt;
}

export interface ShownRow {
  source: string;
  input: Excerpt;
  /** Null where the row has no gold answer. */
  expected: Excerpt | null;
  before?: ShownReply;
  after?: ShownReply;
  /** Why its label is in doubt. */
  doubts?: Excerpt[];
}

export interface ShownPattern {
  name: string;
  rootCause: string;
  fix: string;
  /** In a program, the step at fault. */
  step?: string;
  rows: Some<ShownRow>;
  /** How many of its rows the winner was scored on, and how many of those it passed. */
  measured: number;
  fixed: number;
}

export interface GroupScore {
  name: string;
  rows: number;
  before: number;
  after: number;
}

export interface Breakdown {
  by: "label" | "field";
  measure: "mean score" | "F1";
  groups: Some<GroupScore>;
}

/** One prompt's calls on the test rows. */
export interface Serving {
  usdPerThousandCalls: number;
  /** Absent when the calls went in batches, which do not time them. */
  medianMs?: number;
  p95Ms?: number;
}

export interface Report {
  result: FinishedResult;
  metric: string;
  maxCostUsd: number;
  /** What a command needs in order to reach this run, each flag after a space. */
  cliFlags: string;
  /** The candidate that the bootstrap chose. The result calls it "current" where it equals the current version. */
  selected: string;
  mustPassFailed: Some<ShownRow>;
  /** Null where the optimizer makes no diagnosis. */
  patterns: ShownPattern[] | null;
  fixed: Some<ShownRow>;
  broken: Some<ShownRow>;
  breakdown: Breakdown | null;
  doubted: Some<ShownRow>;
  serving: { before: Serving; after: Serving } | null;
}

export const some = <T>(all: readonly T[], most: number): Some<T> => ({ shown: all.slice(0, most), total: all.length });

/** Keeps both ends, since a reply's answer is often its last word. */
export function excerpt(text: string, most: number): Excerpt {
  const characters = text.length <= most ? [] : [...text];
  if (characters.length <= most) return { text, leftOut: 0 };
  const tail = Math.floor(most / 3);
  const kept = [...characters.slice(0, most - tail), " […] ", ...characters.slice(-tail)];
  return { text: kept.join(""), leftOut: characters.length - most };
}
