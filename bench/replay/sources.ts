/** The data sets of the tuning tasks. The tasks share no row with the benchmark's, so tuning cannot inflate its scores. */
import { z } from "zod";
import type { DataSetItem } from "../paper/sample.ts";
import { DATA_SETS, type ReadDataFile } from "../paper/sets.ts";
import { readIntents } from "../real/sources.ts";

const EMOTION = "cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/emotion";
const EMOTIONS = { 0: "anger", 1: "joy", 2: "optimism", 3: "sadness" };

const lines = (file: string) => file.trimEnd().split(/\r?\n/);

async function readEmotions(read: ReadDataFile, part: string): Promise<DataSetItem[]> {
  const texts = await read(`${EMOTION}/${part}_text.txt`, lines);
  const labelList = z.array(z.enum(["0", "1", "2", "3"])).length(texts.length);
  const labels = await read(`${EMOTION}/${part}_labels.txt`, (file) => labelList.parse(lines(file)));
  return labels.map((label, row) => ({
    id: `emotion-${part}-${row}`,
    input: { text: texts[row]?.trim() ?? "" },
    answer: EMOTIONS[label],
  }));
}

/** Row numbers run through a part's six files, in the order in which sets.ts lists them. */
const readScone = async (read: ReadDataFile, part: string): Promise<DataSetItem[]> =>
  (await DATA_SETS.scone(read))[z.enum(["train", "test"]).parse(part)];

export const TUNING_SOURCES = {
  cards: { source: readIntents },
  emotion: { source: readEmotions },
  scone: { source: readScone, input: "Premise: {{premise}}\nHypothesis: {{hypothesis}}" },
};

export type TuningTaskName = keyof typeof TUNING_SOURCES;

export const TUNING_TASK_NAMES = Object.keys(TUNING_SOURCES) as TuningTaskName[];
