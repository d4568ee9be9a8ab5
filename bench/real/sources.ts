/** The data sets that the real-model benchmark downloads its rows from. */
import { z } from "zod";
import type { Item } from "../paper/sample.ts";
import { type Read, records, tweets } from "../paper/sets.ts";

const BANKING = "PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data";

const readIntents = (read: Read, part: string): Promise<Item[]> =>
  read(`${BANKING}/${part}.csv`, (file) =>
    z
      .array(z.object({ text: z.string(), category: z.string() }))
      .parse(records(file))
      .map(({ text, category }, row) => ({
        id: `banking-${part}-${row}`,
        input: { text: text.trim() },
        answer: category,
      })),
  );

export const SOURCES = { banking: readIntents, tweet: tweets };

export type TaskName = keyof typeof SOURCES;

export const TASK_NAMES = Object.keys(SOURCES) as TaskName[];
