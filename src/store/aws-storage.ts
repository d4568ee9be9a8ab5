import type { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import type { S3Client } from "@aws-sdk/client-s3";

export interface AwsStorage {
  dynamo: DynamoDBClient;
  s3: S3Client;
  /** Keyed by the strings `pk` and `sk`, with `expiresAt` as its time-to-live attribute. */
  table: string;
  /** Also holds the values too large for the table, under `records/` and `records-expiring/`. */
  bucket: string;
}
