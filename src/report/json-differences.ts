/** Finds where JSON values differ from an expected one, down to a nested field or an item of a list. */
import { diffArrays } from "diff";
import { attempt, isPlainObject, maxBy, range, sumBy, uniq } from "es-toolkit";

export type Path = (string | number)[];

/** Returns equal text for values that count as equal. An absent value is undefined. */
export type KeyOf = (value: unknown) => string;

/** One reply's value at a path. */
export interface Found {
  value: unknown;
  differs: boolean;
  /** The metric's score, if it scores this path by itself. */
  score?: number;
  /** The index of a list's item that is out of order. */
  movedTo?: number;
}

export interface Difference {
  path: Path;
  expected: unknown;
  /** One entry for each reply. Undefined for a reply that has nothing to compare at this path. */
  found: (Found | undefined)[];
}

/** A list of at most this many characters is shown whole. */
const MAX_WHOLE_CHARACTERS = 48;
const MAX_DEPTH = 12;
/** Stands in a path for the index of an item that the expected list lacks. */
const EXTRA_ITEM = -1;
/** Bounds the search for the counterparts of a very long list's items. */
const LIST_LIMITS = { maxEditLength: 500, counterparts: 50 };

/** JSON on one line, with spaces at which it can wrap. A reply may nest more deeply than `JSON.stringify` can follow. */
export const jsonText = (value: unknown): string =>
  attempt(() => (JSON.stringify(value, null, 1) ?? "").replace(/(,?)\n */g, (_, comma) => comma && ", "))[1] ?? "…";

export const isContainer = (value: unknown): boolean => Array.isArray(value) || isPlainObject(value);

const fieldsOf = (value: unknown) => new Map<string, unknown>(isPlainObject(value) ? Object.entries(value) : []);
const itemsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

interface ListMatch {
  /** The reply's counterpart of each expected item. */
  items: Found[];
  /** The reply's items that are the counterpart of none. */
  extra: unknown[];
}

/** Matches items by content, so that one missing item does not make every later item differ. */
function matchItems(expected: unknown[], actual: unknown[], keyOf: KeyOf): ListMatch {
  const [wanted, given] = [expected.map(keyOf), actual.map(keyOf)];
  const free = new Set(actual.keys());
  const matches = new Map<number, number>();
  const match = (index: number, other: number | undefined) => {
    if (other !== undefined && free.delete(other)) matches.set(index, other);
  };
  const unmatched = () => range(expected.length).filter((index) => !matches.has(index));

  let [from, to] = [0, 0];
  for (const { count, added, removed } of diffArrays(wanted, given, { maxEditLength: LIST_LIMITS.maxEditLength }) ??
    []) {
    if (!added && !removed) for (const offset of range(count)) match(from + offset, to + offset);
    if (!added) from += count;
    if (!removed) to += count;
  }
  const inOrder = new Set(matches.keys());
  const freeWithKey = (key?: string) => [...free].find((other) => given[other] === key);
  for (const index of unmatched()) match(index, freeWithKey(wanted[index]));

  // What is left differs. An object's counterpart shares the most fields with it, and any other item's has its index.
  const orderMatters = keyOf([0, 1]) !== keyOf([1, 0]);
  for (const index of unmatched().slice(0, LIST_LIMITS.counterparts)) {
    const fields = [...fieldsOf(expected[index])].map(([name, value]) => [name, keyOf(value)] as const);
    const rivals = [...free].slice(0, LIST_LIMITS.counterparts).map((other) => {
      const theirs = fieldsOf(actual[other]);
      return { other, shared: sumBy(fields, ([name, key]) => Number(keyOf(theirs.get(name)) === key)) };
    });
    const closest = maxBy(rivals, ({ shared }) => shared);
    if (closest && closest.shared >= Math.max(1, fields.length / 2)) match(index, closest.other);
  }
  if (orderMatters) for (const index of unmatched()) match(index, index);

  const items = wanted.map((key, index): Found => {
    const other = matches.get(index);
    if (other === undefined) return { value: undefined, differs: true };
    if (given[other] !== key) return { value: actual[other], differs: true };
    const hasMoved = orderMatters && !inOrder.has(index) && other !== index;
    return { value: actual[other], differs: hasMoved, ...(hasMoved && { movedTo: other }) };
  });
  return { items, extra: [...free].map((other) => actual[other]) };
}

function itemsIn({ path, expected, found }: Difference, keyOf: KeyOf): Difference[] {
  const lists = found.map((one) => one && matchItems(itemsOf(expected), itemsOf(one.value), keyOf));
  const items = itemsOf(expected).map((item, index) => ({
    path: [...path, index],
    expected: item,
    found: lists.map((list) => list?.items[index]),
  }));
  const extras = range(Math.max(...lists.map((list) => list?.extra.length ?? 0))).map((index) => ({
    path: [...path, EXTRA_ITEM],
    expected: undefined,
    found: lists.map((list) => list && { value: list.extra[index], differs: index < list.extra.length }),
  }));
  return [...items, ...extras];
}

function fieldsIn({ path, expected, found }: Difference, keyOf: KeyOf): Difference[] {
  const [wanted, given] = [fieldsOf(expected), found.map((one) => one && fieldsOf(one.value))];
  const names = uniq([wanted, ...given].flatMap((fields) => [...(fields?.keys() ?? [])]));
  return names.map((name) => ({
    path: [...path, name],
    expected: wanted.get(name),
    found: given.map(
      (fields) => fields && { value: fields.get(name), differs: keyOf(fields.get(name)) !== keyOf(wanted.get(name)) },
    ),
  }));
}

/** Narrows a difference to the parts that cause it. Nothing differs inside a value that does not differ as a whole. */
export function narrowed(difference: Difference, keyOf: KeyOf): Difference[] {
  const { path, expected, found } = difference;
  const differing = found.filter((one) => one?.differs);
  if (differing.length === 0) return [];
  const isList = Array.isArray(expected);
  const opens = (one?: Found) => one?.movedTo === undefined && (isList ? Array.isArray : isPlainObject)(one?.value);
  const isShort = () =>
    [expected, ...found.map((one) => one?.value)].every((value) => jsonText(value).length <= MAX_WHOLE_CHARACTERS);
  if (!isContainer(expected) || !differing.some(opens) || path.length >= MAX_DEPTH || (isList && isShort()))
    return [difference];

  const opened = { ...difference, found: found.map((one) => (opens(one) ? one : undefined)) };
  const parts = (isList ? itemsIn : fieldsIn)(opened, keyOf).flatMap((part) => {
    const inside = part.found.map((one, side) =>
      one && !found[side]?.differs ? { value: one.value, differs: false } : one,
    );
    return narrowed({ ...part, found: inside }, keyOf);
  });
  const isExplained = found.every((one, side) => !one?.differs || parts.some((part) => part.found[side]?.differs));
  return isExplained ? parts : [difference, ...parts];
}

/** Formats a path as `items[2].price`. */
export function pathText(path: Path): string {
  const step = (key: string | number, depth: number) => {
    if (key === EXTRA_ITEM) return "[extra]";
    return typeof key === "number" ? `[${key}]` : `${depth > 0 ? "." : ""}${key}`;
  };
  return path.map(step).join("");
}
