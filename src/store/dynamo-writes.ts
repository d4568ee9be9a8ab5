/**
 * When a response is lost, the SDK sends the write again, and the write then meets its own effect. So each write
 * has an id, and an item remembers its latest ones: a refused write that finds its id there has succeeded.
 */
import { randomBytes } from "node:crypto";
import { DeleteItemCommand, PutItemCommand, UpdateItemCommand } from "@aws-sdk/client-dynamodb";
import { isNamed, wasResent } from "./aws-errors.ts";
import type { AwsStorage } from "./aws-storage.ts";
import {
  COUNTER_PREFIX,
  expiryAttributes,
  type Item,
  isLive,
  keyAttributes,
  toStored,
  valueAttributes,
} from "./dynamo-item.ts";
import { FORMAT_VERSION } from "./format.ts";
import type { Key, PutOptions } from "./ports.ts";
import { checkAmounts, toJson } from "./rules.ts";

const REMEMBERED_WRITES = 24;
const ADD_SLOTS = Array.from({ length: REMEMBERED_WRITES }, (_, age) => `a${age}`);
const LIVE = "(attribute_not_exists(expiresAtMs) OR expiresAtMs > :now)";
const FORMAT = { N: String(FORMAT_VERSION) };
const WITH_OBSTACLE = { ReturnValuesOnConditionCheckFailure: "ALL_OLD" } as const;

type Counters = Record<string, number>;

export async function putItem(storage: AwsStorage, key: Key, value: unknown, options: PutOptions = {}) {
  const { ifRevision, expiresAt } = options;
  const id = newWriteId();
  // A revision is the ids of the writes that led to it, newest first.
  const revision = [id, ...(ifRevision?.split(".") ?? [])].slice(0, REMEMBERED_WRITES).join(".");
  const Item = {
    ...keyAttributes(key),
    ...expiryAttributes(expiresAt),
    ...(await valueAttributes(storage, toJson(value), expiresAt !== undefined)),
    format: FORMAT,
    revision: { S: revision },
  };
  try {
    await storage.dynamo.send(new PutItemCommand({ TableName: storage.table, Item, ...condition(ifRevision) }));
    return true;
  } catch (error) {
    return obstacleOf(error)?.revision?.S?.split(".").includes(id) ?? false;
  }
}

export async function deleteItem({ dynamo, table }: AwsStorage, key: Key, ifRevision?: string): Promise<boolean> {
  try {
    await dynamo.send(new DeleteItemCommand({ TableName: table, Key: keyAttributes(key), ...condition(ifRevision) }));
    return true;
  } catch (error) {
    // A deleted item keeps no ids, so its absence is the only sign.
    return obstacleOf(error) === undefined && wasResent(error);
  }
}

export async function addToItem(storage: AwsStorage, key: Key, amounts: Readonly<Counters>): Promise<Counters> {
  checkAmounts(amounts);
  const id = newWriteId();
  const target = { TableName: storage.table, Key: keyAttributes(key) };
  for (;;) {
    const item = await storage.dynamo
      .send(new UpdateItemCommand({ ...target, ...addition(id, amounts) }))
      .then(({ Attributes }) => Attributes, obstacleOf);
    // This refuses a newer format, the one other reason for a live item to stand in the way.
    const stored = await toStored<Counters>(storage, item);
    if (stored && ADD_SLOTS.some((slot) => item?.[slot]?.S === id)) return stored.value;
    if (isLive(item)) throw new Error(`The record ${key.partition} ${key.sort} cannot hold counters.`);
    // Counters that have expired start again from zero.
    await storage.dynamo
      .send(new DeleteItemCommand({ ...target, ConditionExpression: `NOT ${LIVE}`, ExpressionAttributeValues: now() }))
      .catch(obstacleOf);
  }
}

/** An update cannot trim a list that it appends to, so the ids move along a row of attributes. */
function addition(id: string, amounts: Readonly<Counters>) {
  const entries = Object.entries(amounts);
  const shifts = ADD_SLOTS.map((slot, age) => `${slot} = ${age ? `if_not_exists(a${age - 1}, :none)` : ":id"}`);
  const adds = entries.length > 0 ? ` ADD ${entries.map((_, index) => `#n${index} :n${index}`).join(", ")}` : "";
  const isNew = `(attribute_not_exists(a0) OR NOT (${ADD_SLOTS.map((slot) => `${slot} = :id`).join(" OR ")}))`;
  return {
    ...WITH_OBSTACLE,
    ReturnValues: "ALL_NEW" as const,
    UpdateExpression: `SET #format = :format, #revision = :id, ${shifts.join(", ")}${adds}`,
    ConditionExpression: `${isNew} AND ${LIVE} AND (attribute_not_exists(#format) OR #format <= :format)`,
    ExpressionAttributeNames: {
      "#format": "format",
      "#revision": "revision",
      ...Object.fromEntries(entries.map(([name], index) => [`#n${index}`, COUNTER_PREFIX + name])),
    },
    ExpressionAttributeValues: {
      ...now(),
      ":format": FORMAT,
      ":id": { S: id },
      ":none": { S: "-" },
      ...Object.fromEntries(entries.map(([, amount], index) => [`:n${index}`, { N: String(amount) }])),
    },
  };
}

function condition(ifRevision: string | null | undefined) {
  if (ifRevision === undefined) return {};
  if (ifRevision === null) {
    const ConditionExpression = "attribute_not_exists(pk) OR expiresAtMs <= :now";
    return { ...WITH_OBSTACLE, ConditionExpression, ExpressionAttributeValues: now() };
  }
  return {
    ...WITH_OBSTACLE,
    ConditionExpression: `#revision = :revision AND ${LIVE}`,
    ExpressionAttributeNames: { "#revision": "revision" },
    ExpressionAttributeValues: { ...now(), ":revision": { S: ifRevision } },
  };
}

/** The item that made a condition fail, if there was one. Any other error is thrown on. */
function obstacleOf(error: unknown): Item | undefined {
  if (!isNamed(error, "ConditionalCheckFailedException")) throw error;
  return (error as { Item?: Item }).Item;
}

function newWriteId(): string {
  return randomBytes(6).toString("base64url");
}

function now(): Item {
  return { ":now": { N: String(Date.now()) } };
}
