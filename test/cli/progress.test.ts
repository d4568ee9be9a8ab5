import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { showProgress } from "../../cli/progress.ts";

const CLEAR = "\r\u001B[2K";

beforeEach(() => {
  vi.useFakeTimers();
});
afterEach(() => {
  vi.useRealTimers();
});

function halfway(stream) {
  const written = [];
  const view = showProgress({ ...stream, write: (text) => written.push(text) });
  view.report({ type: "phase", phase: "Testing", total: 2 });
  view.report({ type: "scored" });
  view.report({ type: "spent", usd: 0.25 });
  return { view, written };
}

test("without a terminal, a plain line is printed every 30 seconds and at the end of a phase", () => {
  const { view, written } = halfway({ isTTY: false });
  vi.advanceTimersByTime(45_000);
  view.report({ type: "scored" });
  view.close();
  expect(written).toEqual(["Testing  1/2 rows  $0.25 spent  30 s\n", "Testing  2/2 rows  $0.25 spent  45 s\n"]);
  expect(vi.getTimerCount()).toBe(0);
});

test("on a terminal, one line with a bar is redrawn, and a notice goes above it", () => {
  const { view, written } = halfway({ isTTY: true, columns: 80 });
  vi.advanceTimersByTime(200);
  view.report({ type: "notice", text: "Retrying\n\u001B[2J" });
  vi.advanceTimersByTime(200);
  const line = `${CLEAR}Testing  ████████░░░░░░░░ 1/2 rows  $0.25 spent  0 s`;
  expect(written).toEqual([line, `${CLEAR}Retrying \uFFFD[2J\n`, line]);
});

test("on a narrow terminal, the line never wraps", () => {
  const { written } = halfway({ isTTY: true, columns: 20 });
  vi.advanceTimersByTime(200);
  expect(written[0].replace(CLEAR, "")).toHaveLength(19);
});

test("a phase that is announced twice gets one line", () => {
  const written = [];
  const view = showProgress({ isTTY: false, write: (text) => written.push(text) });
  for (const phase of ["Checking", "Checking", "Selecting"]) view.report({ type: "phase", phase });
  view.close();
  expect(written).toEqual(["Checking  $0.00 spent  0 s\n", "Selecting  $0.00 spent  0 s\n"]);
});
