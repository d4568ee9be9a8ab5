import type { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import type { S3Client } from "@aws-sdk/client-s3";

export interface AwsStorage {
  dynamo: DynamoDBClient;
  s3: S3Client;
  /** The DynamoDB table. Its keys are the strings `pk` and `sk`, and its time-to-live attribute is `expiresAt`. */
  table: string;
  /** The S3 bucket for files. Records too large for the table go under `records/` and `records-expiring/`. */
  bucket: string;
}
