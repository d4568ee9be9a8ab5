import { indented, oneLine, type Style, terminalTable } from "../terminal.ts";
import type { Compared } from "./result.ts";
import * as words from "./words.ts";

export function describeComparison(compared: Compared, style: Style): string {
  const pairs = compared.differences.map((pair) => [pair.label, pair.against, pair.verdict, words.gainText(pair)]);
  return [
    "",
    style("bold", `${compared.name}, on ${words.sizeText(compared)}`),
    ...indented([
      ...terminalTable([["", ...words.HEADINGS], ...words.tableRows(compared).map(words.cellsOf)], 1),
      words.meansSentence(compared) + words.ALONE_SENTENCE,
      "",
      ...terminalTable([["", "against", "", "gain in points (interval)"], ...pairs], 3),
      words.intervalSentence(compared),
      "",
      ...[...words.unansweredSentences(compared), ...compared.notes, words.spentSentence(compared)].map(oneLine),
    ]),
    "",
    style("bold", words.conclusionOf(compared)),
    "",
  ].join("\n");
}
