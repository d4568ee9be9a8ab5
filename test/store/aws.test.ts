/** Tests the failures that moto cannot produce. The contract suites run against moto in test/integration. */
import { range } from "es-toolkit";
import { describe, expect, it, vi } from "vitest";
import { fakeAws } from "./fake-aws.ts";

vi.mock("node:timers/promises", () => ({ setTimeout: async () => {} }));

const key = (sort = "a") => ({ partition: "p", sort });
const json = (body: object, status = 200) => ({ status, body: JSON.stringify(body) });
const conditionFailed = (Item?: object) => json({ __type: "dynamodb#ConditionalCheckFailedException", Item }, 400);
const s3Error = (status: number, code: string) => ({ status, body: `<Error><Code>${code}</Code></Error>` });

describe("DynamoDB", () => {
  it("is asked again, consistently, for the keys that it left unprocessed", async () => {
    const { records, requests } = await fakeAws(({ body }) => {
      const [first, ...Keys] = JSON.parse(body).RequestItems.records.Keys;
      const item = { ...first, format: { N: "1" }, json: first.sk };
      return json({ Responses: { records: [item] }, UnprocessedKeys: Keys.length ? { records: { Keys } } : {} });
    });
    expect(await records.getMany(range(30).map((n) => key(`${n}`)))).toEqual(range(30));
    expect(requests.map(({ body }) => JSON.parse(body).RequestItems.records.ConsistentRead)).not.toContain(undefined);
  });

  it("fails a read whose keys stay unprocessed, and never reports them as absent", async () => {
    const { records } = await fakeAws(({ body }) => json({ UnprocessedKeys: JSON.parse(body).RequestItems }));
    await expect(records.getMany([key()])).rejects.toThrow("1 keys of records unread");
  });

  it("is read consistently, and past an empty page", async () => {
    const item = { pk: { S: "p" }, sk: { S: "b" }, format: { N: "1" }, json: { S: "7" } };
    const replies = [{}, { Items: [], LastEvaluatedKey: { pk: item.pk, sk: { S: "a" } } }, { Items: [item] }];
    const { records, requests } = await fakeAws((_, index) => json(replies[index]));
    await records.get(key());
    expect(await records.query("p")).toMatchObject([{ sort: "b", value: 7 }]);
    expect(requests.map(({ body }) => JSON.parse(body).ConsistentRead)).toEqual([true, true, true]);
  });

  it("reports a resent put as a success when it finds its own item", async () => {
    const { records } = await fakeAws(({ body }, index) =>
      index === 0 ? "lost" : conditionFailed(JSON.parse(body).Item),
    );
    expect(await records.put(key(), 1, { ifRevision: null })).toBe(true);
  });

  it("reports a resent put as failed when it finds an equal value from another writer", async () => {
    const { records } = await fakeAws(({ body }, index) =>
      index === 0 ? "lost" : conditionFailed({ ...JSON.parse(body).Item, revision: { S: "rival" } }),
    );
    expect(await records.put(key(), 1, { ifRevision: null })).toBe(false);
  });

  it("reports a resent delete as a success when the item is gone", async () => {
    const { records } = await fakeAws((_, index) => (index === 0 ? "lost" : conditionFailed()));
    expect(await records.delete(key(), { ifRevision: "r" })).toBe(true);
    expect(await records.delete(key(), { ifRevision: "r" })).toBe(false);
  });

  it("never reports another error as a failed condition", async () => {
    const { records } = await fakeAws(() => json({ __type: "dynamodb#AccessDeniedException" }, 400));
    const writes = [records.put(key(), 1, { ifRevision: null }), records.delete(key()), records.add(key(), { n: 1 })];
    await Promise.all(writes.map((write) => expect(write).rejects.toMatchObject({ name: "AccessDeniedException" })));
  });
});

describe("S3", () => {
  const conflict = s3Error(409, "ConditionalRequestConflict");
  const exists = s3Error(412, "PreconditionFailed");

  it.each([
    ["failed", {}, true],
    ["succeeded", exists, false],
  ])("is tried again after a racing write that %s", async (_, last, created) => {
    const { files, requests } = await fakeAws((_, index) => (index < 2 ? conflict : last));
    expect(await files.write("a", "text", { ifAbsent: true })).toBe(created);
    expect(requests.map(({ headers }) => headers["if-none-match"])).toEqual(["*", "*", "*"]);
  });

  it("gives up on a conflict that never ends", async () => {
    const { files } = await fakeAws(() => conflict);
    await expect(files.write("a", "", { ifAbsent: true })).rejects.toMatchObject({
      $metadata: { httpStatusCode: 409 },
    });
  });

  it.each([true, false])("reports a resent write as a success only if the object is its own (%s)", async (own) => {
    const { files, requests } = await fakeAws((_, index) => {
      const writer = own ? requests[0].headers["x-amz-meta-writer"] : "rival";
      return ["lost", conflict, exists, { headers: { "x-amz-meta-writer": writer } }][index];
    });
    expect(await files.write("a", "text", { ifAbsent: true })).toBe(own);
  });

  it("never reports denied access as a missing file", async () => {
    const { files } = await fakeAws(() => s3Error(403, "AccessDenied"));
    await expect(files.read("a")).rejects.toMatchObject({ name: "AccessDenied" });
  });
});
