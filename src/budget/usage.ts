/** What a cap limits. */
export interface Amount {
  usd: number;
  calls: number;
}

export const NOTHING: Amount = { usd: 0, calls: 0 };

const combine = (pick: (a: number, b: number) => number) => (a: Amount, b: Amount) => ({
  usd: pick(a.usd, b.usd),
  calls: pick(a.calls, b.calls),
});

export const plus = (...amounts: Amount[]): Amount =>
  amounts.reduce(
    combine((a, b) => a + b),
    NOTHING,
  );
export const minus = combine((a, b) => a - b);
export const smaller = combine(Math.min);
export const larger = combine(Math.max);
export const times = (amount: Amount, factor: number): Amount => ({
  usd: amount.usd * factor,
  calls: amount.calls * factor,
});
export const fits = (amount: Amount, room: Amount): boolean => amount.usd <= room.usd && amount.calls <= room.calls;

export type Role = "student" | "reflection" | "judge";

/** `unconfirmed` holds calls that ended with no reply and may have been billed, each at its worst case, and a GPU's reservation. */
export type Usage = Record<Role | "gpu" | "unconfirmed", Amount> & { inputTokens: number; outputTokens: number };

export const NO_USAGE: Usage = {
  student: NOTHING,
  reflection: NOTHING,
  judge: NOTHING,
  gpu: NOTHING,
  unconfirmed: NOTHING,
  inputTokens: 0,
  outputTokens: 0,
};

export function addUsage(a: Usage, b: Partial<Usage>): Usage {
  return {
    student: plus(a.student, b.student ?? NOTHING),
    reflection: plus(a.reflection, b.reflection ?? NOTHING),
    judge: plus(a.judge, b.judge ?? NOTHING),
    gpu: plus(a.gpu, b.gpu ?? NOTHING),
    unconfirmed: plus(a.unconfirmed, b.unconfirmed ?? NOTHING),
    inputTokens: a.inputTokens + (b.inputTokens ?? 0),
    outputTokens: a.outputTokens + (b.outputTokens ?? 0),
  };
}

/** Everything that counts against the cap. */
export const totalOf = (usage: Partial<Usage>): Amount =>
  plus(
    ...[usage.student, usage.reflection, usage.judge, usage.gpu, usage.unconfirmed].map((amount) => amount ?? NOTHING),
  );

/** Dollars for one call. */
export interface CallCosts {
  /** In a program, for all the steps of one row. */
  student: number;
  studentWorst: number;
  /** What a candidate's demos add to `student`. */
  added?: number;
  reflection: number;
  reflectionWorst: number;
  /** For all the judges of one reply. Absent when the task has none. */
  judge?: number;
  judgeWorst?: number;
}
