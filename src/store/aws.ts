import type { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import type { S3Client } from "@aws-sdk/client-s3";
import { dynamoRecords } from "./dynamo-records.ts";
import type { Stores } from "./ports.ts";
import { s3Files } from "./s3-files.ts";

export interface AwsStorage {
  dynamo: DynamoDBClient;
  s3: S3Client;
  /** Keyed by the strings `pk` and `sk`, with `expiresAt` as its time-to-live attribute. */
  table: string;
  /** Also holds the values too large for the table, under `records/` and `records-expiring/`. */
  bucket: string;
}

export function awsStores(storage: AwsStorage): Stores {
  return { records: dynamoRecords(storage), files: s3Files(storage.s3, storage.bucket) };
}
