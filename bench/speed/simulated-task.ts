/** The simulated task and models. Both optimizers get the same functions, which read nothing but the request. */
import { range, uniq } from "es-toolkit";
import { hashOf } from "../../src/base/hash.ts";
import { seededRandom, shuffled } from "../../src/base/random.ts";

const QUEUES = ["billing", "delivery", "repairs", "accounts"];
const TOPICS = ["lamp", "desk", "sofa", "oven", "bike", "tent", "drum", "boat"].flatMap((thing) =>
  ["hire", "sale", "swap", "loan"].map((deal) => `${thing}-${deal}`),
);
const WORDS = "my order was has not never came today please help again still waiting since last week why".split(" ");

/** The student's accuracy on a topic that the prompt has no rule for, and how often it follows a rule. */
const UNAIDED = 0.5;
const OBEDIENCE = 0.9;
/** A proposal adds this many rules at most, and each is right this often. */
const NEW_RULES = 3;
const SOUND_RULES = 0.6;

const TASK = `Route the customer's ticket. Reply with one queue and nothing else: ${QUEUES.join(", ")}.`;
export const STARTING_PROMPT = `You work at the help desk of a shop that hires out, sells, swaps and lends household goods. Customers write in a hurry, so read each ticket with care, and think about which team can really help. ${TASK}`;

export interface Ticket {
  text: string;
  answer: string;
}

const queueOf = (topic: string, shift = 0) => QUEUES[(TOPICS.indexOf(topic) * 3 + shift) % QUEUES.length] as string;
const topicsIn = (text: string) => uniq([...text.matchAll(/about my (\w+-\w+)/g)].map(([, topic]) => topic as string));
const ruleFor = ([topic, queue]: [string, string]) => `Tickets on a ${topic} go to ${queue}.`;
const rulesIn = (text: string) =>
  new Map(
    [...text.matchAll(/on a (\w+-\w+) go to (\w+)/g)].map(([, topic, queue]) => [topic, queue] as [string, string]),
  );

export function tickets(split: string, count: number): Ticket[] {
  const random = seededRandom("tickets", split);
  const any = (list: string[]) => list[Math.floor(random() * list.length)] as string;
  return range(count).map((id) => {
    const topic = any(TOPICS);
    const words = range(30).map(() => any(WORDS));
    return { text: `${split} ${id} is about my ${topic}: ${words.join(" ")}`, answer: queueOf(topic) };
  });
}

export function studentReply(prompt: string, ticket: string): string {
  const [topic = ""] = topicsIn(ticket);
  const rule = rulesIn(prompt).get(topic);
  if (rule && seededRandom(prompt, ticket)() < OBEDIENCE) return rule;
  return queueOf(topic, seededRandom(ticket)() < UNAIDED ? 0 : 1);
}

/** Keeps the rules in the request, and guesses new ones for rows that it shows. So a proposal may help or do harm. */
export function proposal(request: string, sample: number): string {
  const draft = `(Draft ${hashOf([request, sample]).slice(0, 6)})`;
  if (request.includes("Make the current prompt shorter")) return `${TASK}\n${draft}`;
  const random = seededRandom(request, sample);
  const rules = rulesIn(request);
  const unsolved = topicsIn(request).filter((topic) => rules.get(topic) !== queueOf(topic));
  for (const topic of shuffled(unsolved, random).slice(0, NEW_RULES)) {
    rules.set(topic, queueOf(topic, random() < SOUND_RULES ? 0 : 1));
  }
  return [STARTING_PROMPT, ...[...rules].map(ruleFor), draft].join("\n");
}

/** Five patterns, with about as many words as a real model gives them. */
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
