/** A task with a long prompt and long JSON answers, whose replies go wrong in the middle. */
import { range } from "es-toolkit";
import { laptopHarness } from "../support/laptop-run.ts";
import { isProposal, isReflection, scriptedModels, textOf } from "../support/scripted-task.ts";

const RULES = range(60).map(
  (index) => `- Product line ${index} is packed in boxes of ${index + 2}, so count its units.`,
);
export const LONG_PROMPT = ["# Role", "You read orders.", "<rules>", ...RULES, "</rules>", "Reply in JSON."].join("\n");
const NEW_RULE = "- Give each price for one unit.";

const NOTE =
  "Leave the parcel with the porter at the side entrance of the building, ring twice, and wait for a signature. " +
  "If nobody comes before noon, take it back to the depot and write to the buyer on the same day.";

const orderOf = (id: number) => ({
  id: `A-${id}`,
  buyer: { name: "Harbour Cafe", address: { city: "Leeds", postcode: "LS1 4AP" } },
  items: range(12).map((index) => ({ sku: `SKU-${index}`, title: `Tin of tea ${index}`, units: 2, price: 4.5 })),
  tags: ["retail", "repeat"],
  note: NOTE,
});

/** The starting prompt gets a price wrong, and the new rule mends it. Some rows go wrong in other ways. */
function student(request) {
  const id = Number(/\d+/.exec(textOf(request))[0]);
  const order = orderOf(id);
  const knowsRule = request.system.includes(NEW_RULE);
  if (!knowsRule && id === 3) return "I cannot read this order.";
  if (!knowsRule && id > 3) order.items[6].price = 9;
  if (knowsRule && id === 0) order.items.splice(5, 1);
  if (knowsRule && id === 1) order.note = NOTE.replace("before noon", "before dusk");
  if (knowsRule && id === 2) order.items.push(...order.items.splice(1, 1), { sku: "<b>GIFT</b>" });
  if (id === 1) order.buyer.address.city = "York";
  if (id === 0) order.tags.pop();
  return JSON.stringify({ ...order, buyer: { ...order.buyer, name: "HARBOUR CAFE" }, confidence: 0.9 }, null, 2);
}

function respond(request) {
  if (!isReflection(request)) return student(request);
  if (!isProposal(request)) return scriptedModels(request);
  const fields = request.schema.properties;
  const proposal =
    "edits" in fields
      ? { edits: [{ action: "insert", first: 33, last: 33, text: NEW_RULE }] }
      : { prompt: LONG_PROMPT.replace(RULES[29], `${RULES[29]}\n${NEW_RULE}`) };
  return JSON.stringify({ ...("diagnosis" in fields && { diagnosis: "Prices are totals." }), ...proposal });
}

export function ordersHarness(settings = {}) {
  const rows = (split) =>
    range(12).map((id) => `${JSON.stringify({ text: `${split} order ${id} of tea`, answer: orderOf(id) })}\n`);
  const splits = ["train", "validation", "test"];
  return laptopHarness({
    settings: {
      metric: "json",
      data: Object.fromEntries(splits.map((split) => [split, `${split}.jsonl`])),
      optimizer: { strategies: 1, rounds: 0 },
      ...settings,
    },
    files: {
      "prompt.md": LONG_PROMPT,
      ...Object.fromEntries(splits.map((split) => [`${split}.jsonl`, rows(split).join("")])),
    },
    respond,
  });
}
