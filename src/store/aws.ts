import type { AwsStorage } from "./aws-storage.ts";
import { dynamoRecords } from "./dynamo-records.ts";
import type { Stores } from "./ports.ts";
import { s3Files } from "./s3-files.ts";

export function awsStores(storage: AwsStorage): Stores {
  return { records: dynamoRecords(storage), files: s3Files(storage.s3, storage.bucket) };
}
