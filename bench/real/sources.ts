/** The data sets that the real-model benchmark downloads its rows from. */
import { z } from "zod";
import type { DataSetItem } from "../paper/sample.ts";
import { parseCsvRecords, type ReadDataFile } from "../paper/sets.ts";

const BANKING = "PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data";
const CLINC = "clinc/oos-eval/828f8093932c8fe6ca7936c3d2e52903b1c523de/data/data_full.json";
const FACILITY = "meta-llama/prompt-ops/f6ce9977392c10aae51b9832c8558cf0001e68f2/use-cases/facility-support-analyzer";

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

export const readClinc = (read: ReadDataFile, part: string): Promise<DataSetItem[]> =>
  read(CLINC, (file) =>
    z
      .array(z.tuple([z.string(), z.string()]))
      .parse(JSON.parse(file)[part])
      .map(([text, answer], row) => ({ id: `clinc-${part}-${row}`, input: { text }, answer })),
  );

const facilityRows = z.array(z.object({ fields: z.object({ input: z.string() }), answer: z.string() }));
const facilityAnswer = z.object({
  urgency: z.string(),
  sentiment: z.string(),
  categories: z.record(z.string(), z.boolean()),
});

/** Upstream's answer has a boolean for each category. Ours lists the true ones, as the student's reply does. */
export const readFacility = (read: ReadDataFile, part: string): Promise<DataSetItem[]> =>
  read(`${FACILITY}/${part}.json`, (file) =>
    facilityRows.parse(JSON.parse(file)).map(({ fields, answer }, row) => {
      const { categories, ...labels } = facilityAnswer.parse(JSON.parse(answer));
      const chosen = Object.keys(categories).filter((name) => categories[name]);
      return {
        id: `facility-${row}`,
        input: { text: fields.input.trim() },
        answer: JSON.stringify({ ...labels, categories: chosen.sort() }),
      };
    }),
  );
