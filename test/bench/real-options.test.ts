import { expect, test, vi } from "vitest";
import { parseRealOptions } from "../../bench/real/options.ts";

const FREE = ["--student", "ollama/small", "--reflection", "ollama/large"];

test.each([
  ["a student that costs money", ["--student", "anthropic/claude-haiku-5-5"], "no cap applies to gepa's calls"],
  [
    "a reflection model that costs money",
    ["--reflection", "anthropic/claude-sonnet-5-6"],
    "no cap applies to gepa's calls",
  ],
  ["an optimizer that is not ESPO", ["--optimizer", "copro"], "Expected espo or espo-paper"],
  ["settings for espo-paper", ["--optimizer", "{ name: espo-paper, resamples: 5 }"], "takes no settings"],
  ["several samples, which gepa would not get", ["--optimizer", "{ name: espo, samples: 2 }"], "with one sample"],
])("the real-model benchmark rejects %s", (_, flags, message) => {
  const printed = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  expect(() => parseRealOptions([...FREE, ...flags])).toThrow(message);
  printed.mockRestore();
});
