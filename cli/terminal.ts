import { styleText } from "node:util";

/** Control characters and direction marks. Replies and rows may contain them, and a terminal must not act on them. */
const UNPRINTABLE = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu;

export const terminalSafe = (text: string): string => text.replace(UNPRINTABLE, "\uFFFD");

export const oneLine = (text: string): string => terminalSafe(text.replace(/\s+/g, " ").trim());

export type Style = (format: Parameters<typeof styleText>[0], text: string) => string;

/** Returns a function that styles text only if the stream supports colour. It respects NO_COLOR. */
export const styleFor =
  (stream: NodeJS.WriteStream): Style =>
  (format, text) =>
    stream.isTTY && stream.hasColors() ? styleText(format, text) : text;

/** Pads the cells into aligned columns. Columns from the index `firstNumeric` onwards are right-aligned. */
export function terminalTable(rows: string[][], firstNumeric = Number.POSITIVE_INFINITY): string[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  return rows.map((row) =>
    row
      .map((cell, column) =>
        column >= firstNumeric ? cell.padStart(widths[column] ?? 0) : cell.padEnd(widths[column] ?? 0),
      )
      .join("  ")
      .trimEnd(),
  );
}

export const indented = (lines: string[]): string[] =>
  lines.flatMap((line) => line.split("\n")).map((line) => `  ${line}`.trimEnd());

const jsonEscape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Prints JSON, and escapes the unprintable characters that JSON.stringify keeps. The parsed value is the same. */
export const printJson = (value: unknown): void =>
  void process.stdout.write(`${JSON.stringify(value, null, 2).replace(UNPRINTABLE, jsonEscape)}\n`);
