/** Formats numbers for messages and reports. */

export const wholeNumber = (n: number): string => Math.round(n).toLocaleString("en-US");

/** A number with its noun, such as "1 row" or "1,200 rows". */
export const count = (n: number, noun: string, plural = `${noun}s`): string =>
  `${n.toLocaleString("en-US")} ${n === 1 ? noun : plural}`;

/** Shows two decimals, or four for an amount under one cent. */
export const dollars = (usd: number): string => `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;

export const percent = (score: number): string => `${(100 * score).toFixed(1)}%`;

/** Formats a difference between scores as signed percentage points: 0.025 gives "+2.5". */
export const points = (gain: number): string => `${gain < -0.0005 ? "-" : "+"}${Math.abs(100 * gain).toFixed(1)}`;

export function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 90 ? `${minutes} min` : `${(minutes / 60).toFixed(1)} h`;
}
