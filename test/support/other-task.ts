import { taskFiles, ticketsCsv } from "./scripted-task.ts";

export const SMALL = { train: 8, validation: 8, test: 40, optimizer: { strategies: ["ablation"], rounds: 0 } };
export const REVIEWS_PROMPT = "Judge how the customer feels. Answer with happy or angry alone.";

/** Files that replace all the rows of `taskFiles` with others. */
export const otherRows = (change = (csv: string) => csv) =>
  Object.fromEntries(
    ["train", "validation", "test"].map((split) => [`${split}.csv`, change(ticketsCsv(split, SMALL[split], 1000))]),
  );

export const asReviews = (csv: string) => csv.replace(/,red$/gm, ",happy").replace(/,(green|blue)$/gm, ",angry");

/** A task that has nothing in common with `taskFiles`, except its name. */
export const reviewsFiles = (settings = {}) => ({
  ...taskFiles({ ...SMALL, ...settings }),
  ...otherRows(asReviews),
  "prompt.md": REVIEWS_PROMPT,
});
