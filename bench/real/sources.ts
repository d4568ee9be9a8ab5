/** The data sets that the real-model benchmark downloads its rows from. */
import { z } from "zod";
import type { DataSetItem } from "../paper/sample.ts";
import { parseCsvRecords, type ReadDataFile, readTweets } from "../paper/sets.ts";

const BANKING = "PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data";

export const readIntents = (read: ReadDataFile, part: string): Promise<DataSetItem[]> =>
  read(`${BANKING}/${part}.csv`, (file) =>
    z
      .array(z.object({ text: z.string(), category: z.string() }))
      .parse(parseCsvRecords(file))
      .map(({ text, category }, row) => ({
        id: `banking-${part}-${row}`,
        input: { text: text.trim() },
        answer: category,
      })),
  );

export const SOURCES = { banking: readIntents, tweet: readTweets };

export type TaskName = keyof typeof SOURCES;

export const TASK_NAMES = Object.keys(SOURCES) as TaskName[];
