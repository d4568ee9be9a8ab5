/** Forty tickets, each repeated with other details. A ticket's queue follows no rule, so it can only be memorized. */
import { range } from "es-toolkit";
import { seededRandom } from "../../src/base/random.ts";

export const THINGS =
  `kettle lamp sofa tent drill clock mirror blender helmet router printer guitar ladder pillow camera
  scooter heater wallet jacket toaster carpet speaker monitor blanket compass stapler hammock whisk shovel candle basket
  trumpet sandal teapot wrench curtain juicer easel kayak radio`.split(/\s+/);

const random = seededRandom("queues");
export const QUEUE_OF = Object.fromEntries(
  THINGS.map((thing) => [thing, ["red", "green", "blue"][Math.floor(3 * random())]]),
);

const withReference = (thing, serial) =>
  `Hello, my ${thing} arrived broken and I need help. Reference ${10_000 + serial}`;

/** Copy by copy, so that more copies only add rows at the end. */
export const repeatedTickets = (copies = range(10), write = withReference) =>
  copies.flatMap((copy) => THINGS.map((thing, index) => [write(thing, copy * THINGS.length + index), QUEUE_OF[thing]]));

export const thingIn = (text) => THINGS.find((thing) => text.includes(` ${thing} `));

export const quotedCsv = (rows, header = "text,answer") =>
  [header, ...rows.map((row) => row.map((cell) => `"${`${cell}`.replaceAll('"', '""')}"`).join(",")), ""].join("\n");
