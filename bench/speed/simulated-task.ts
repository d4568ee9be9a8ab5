/** The simulated task and models. Both optimizers get the same models, whose replies depend only on the request. */
import { meanBy, range, uniq } from "es-toolkit";
import { hashOf } from "../../src/base/hash.ts";
import { seededRandom, shuffled } from "../../src/base/random.ts";
import { STRATEGIES } from "../../src/optimizers/espo/prompts/strategies.ts";

const QUEUES = ["billing", "delivery", "repairs", "accounts"];
const TOPICS = ["lamp", "desk", "sofa", "oven", "bike", "tent", "drum", "boat"].flatMap((thing) =>
  ["hire", "sale", "swap", "loan"].map((deal) => `${thing}-${deal}`),
);
const WORDS = "my order was has not never came today please help again still waiting since last week why".split(" ");

/** The student's accuracy on a topic that the prompt has no rule for. */
const ACCURACY_WITHOUT_RULE = 0.5;
/** The probability that the student follows a rule in the prompt. */
const FOLLOW_RULE_PROBABILITY = 0.9;
/** The probability that a new rule is right. */
const CORRECT_RULE_PROBABILITY = 0.6;

const TASK = `Route the customer's ticket. Reply with one queue and nothing else: ${QUEUES.join(", ")}.`;
export const STARTING_PROMPT = `You work at the help desk of a shop that hires out, sells, swaps and lends household goods. Customers write in a hurry, so read each ticket with care, and think about which team can really help. ${TASK}`;

export interface Ticket {
  text: string;
  answer: string;
}

/** Returns the topic's right queue, or a wrong queue when `shift` is 1. */
const queueOf = (topic: string, shift = 0) => QUEUES[(TOPICS.indexOf(topic) * 3 + shift) % QUEUES.length] as string;
const topicsIn = (text: string) => uniq([...text.matchAll(/about my (\w+-\w+)/g)].map(([, topic]) => topic as string));
const ruleFor = ([topic, queue]: [string, string]) => `Tickets on a ${topic} go to ${queue}.`;
const rulesIn = (text: string) =>
  new Map(
    [...text.matchAll(/on a (\w+-\w+) go to (\w+)/g)].map(([, topic, queue]) => [topic, queue] as [string, string]),
  );

/** Each `seed` gives other tickets. */
export function tickets(split: string, count: number, seed?: number): Ticket[] {
  const random = seededRandom("tickets", split, ...(seed === undefined ? [] : [seed]));
  const pickRandom = (list: string[]) => list[Math.floor(random() * list.length)] as string;
  return range(count).map((id) => {
    const topic = pickRandom(TOPICS);
    const words = range(30).map(() => pickRandom(WORDS));
    return { text: `${split} ${id} is about my ${topic}: ${words.join(" ")}`, answer: queueOf(topic) };
  });
}

export function studentReply(prompt: string, ticket: string): string {
  const [topic = ""] = topicsIn(ticket);
  const rule = rulesIn(prompt).get(topic);
  if (rule && seededRandom(prompt, ticket)() < FOLLOW_RULE_PROBABILITY) return rule;
  return queueOf(topic, seededRandom(ticket)() < ACCURACY_WITHOUT_RULE ? 0 : 1);
}

/** The student's expected accuracy with this prompt, over all possible tickets. */
export function trueScore(prompt: string): number {
  const rules = rulesIn(prompt);
  return meanBy(TOPICS, (topic) => {
    const followed = rules.has(topic) ? FOLLOW_RULE_PROBABILITY : 0;
    return followed * Number(rules.get(topic) === queueOf(topic)) + (1 - followed) * ACCURACY_WITHOUT_RULE;
  });
}

/** Only espo's requests have these tags. gepa's hold no prompt but the parent. */
const parentIn = (request: string, tag: string) => new RegExp(`<${tag}>(.*)</${tag}>`, "s").exec(request)?.[1];

/** Keeps the parents' rules, and guesses new rules for the request's rows. So a proposal may be better or worse. */
export function proposal(request: string, sample: number, maxNewRules: number): string {
  const draft = `(Draft ${hashOf([request, sample]).slice(0, 6)})`;
  if (request.includes(STRATEGIES.consolidation.instructions[0])) return `${TASK}\n${draft}`;
  const random = seededRandom(request, sample);
  // Where two parents disagree, the current prompt's rule stays.
  const rules = new Map([
    ...rulesIn(parentIn(request, "other_prompt") ?? ""),
    ...rulesIn(parentIn(request, "current_prompt") ?? request),
  ]);
  const addsRules = !request.includes(STRATEGIES.ablation.instructions[0]);
  const unsolved = addsRules ? topicsIn(request).filter((topic) => rules.get(topic) !== queueOf(topic)) : [];
  for (const topic of shuffled(unsolved, random).slice(0, maxNewRules)) {
    rules.set(topic, queueOf(topic, random() < CORRECT_RULE_PROBABILITY ? 0 : 1));
  }
  return [STARTING_PROMPT, ...[...rules].map(ruleFor), draft].join("\n");
}

/** The diagnosis with which a refinement opens, at the length that its request allows. */
export const BRIEF_DIAGNOSIS = range(80)
  .map((word) => WORDS[word % WORDS.length])
  .join(" ");

/** Returns up to five error patterns, each about as long as a real model would write. */
export function diagnosis(request: string): object {
  const numbers = [...request.matchAll(/<(?:error|pattern) number="(\d+)">/g)].map(([, number]) => Number(number));
  const patterns = range(5).map((kind) => ({
    name: `Deals of kind ${kind} reach the wrong team`,
    rootCause: "The prompt lists the queues but never says which deals each team handles, so the student guesses.",
    fix: "Say which queue takes each kind of deal, whatever else the customer complains of.",
    members: numbers.filter((number) => number % 5 === kind),
  }));
  return { patterns: patterns.filter(({ members }) => members.length > 0), suspectLabels: [] };
}
