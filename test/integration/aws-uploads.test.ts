import { readFileSync } from "node:fs";
import { join } from "node:path";
import { S3 } from "@aws-sdk/client-s3";
import { expect, onTestFinished, test } from "vitest";
import { awsUploads } from "../../src/aws/intake/aws-uploads.ts";
import { listFolder } from "../../src/aws/intake/listing.ts";
import { startMoto } from "../support/moto.ts";
import { scratchFolder } from "../support/scripted-task.ts";

const Bucket = "uploads";
const PREFIX = "tasks/Café + thé/";

test("a folder is listed across pages without its old and deleted versions, and read as it was listed", async () => {
  const moto = await startMoto();
  onTestFinished(() => moto.stop());
  const credentials = { accessKeyId: "dummy", secretAccessKey: "dummy" };
  const s3 = new S3({ endpoint: moto.endpoint, region: "us-east-1", credentials, forcePathStyle: true });
  s3.middlewareStack.add(
    (next, { commandName }) =>
      (args) =>
        next(commandName === "ListObjectVersionsCommand" ? { ...args, input: { ...args.input, MaxKeys: 2 } } : args),
    { step: "initialize" },
  );
  await s3.createBucket({ Bucket });
  await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: "Enabled" } });
  const put = (name, Body) => s3.putObject({ Bucket, Key: PREFIX + name, Body });
  for (const text of ["old", "pinned"]) for (const name of ["a b.csv", "gone.csv", "z%20.csv"]) await put(name, text);
  await s3.createMultipartUpload({ Bucket, Key: `${PREFIX}big.csv` });

  const uploads = awsUploads(s3, Bucket);
  await uploads.remove(`${PREFIX}gone.csv`);
  const { objects } = await listFolder(uploads, PREFIX);
  expect(objects).toMatchObject(["a b.csv", "z%20.csv"].map((name) => ({ key: PREFIX + name, bytes: 6 })));
  expect(await uploads.unfinished(PREFIX)).toMatchObject([{ key: `${PREFIX}big.csv` }]);

  await put("a b.csv", "newer");
  const file = join(scratchFolder(), "copy");
  await uploads.download(objects[0], file);
  expect(readFileSync(file, "utf8")).toBe("pinned");
});
