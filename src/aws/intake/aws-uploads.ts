import { createWriteStream } from "node:fs";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import {
  DeleteObjectCommand,
  GetObjectCommand,
  ListMultipartUploadsCommand,
  ListObjectVersionsCommand,
  type S3Client,
} from "@aws-sdk/client-s3";
import type { Uploads } from "./ports.ts";

/** Implements `Uploads` with S3. */
export function awsUploads(s3: S3Client, Bucket: string): Uploads {
  return {
    async *list(Prefix) {
      let markers = {};
      for (;;) {
        const page = await s3.send(new ListObjectVersionsCommand({ Bucket, Prefix, ...markers }));
        // A deleted object's latest version is a delete marker. S3 lists those separately, so they are skipped here.
        for (const { IsLatest, Key = "", VersionId = "null", Size = 0, LastModified } of page.Versions ?? []) {
          if (IsLatest) yield { key: Key, versionId: VersionId, bytes: Size, modifiedAt: Number(LastModified) };
        }
        if (!page.IsTruncated) return;
        markers = { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker };
      }
    },

    async unfinished(Prefix) {
      const { Uploads = [] } = await s3.send(new ListMultipartUploadsCommand({ Bucket, Prefix }));
      return Uploads.map(({ Key = "", Initiated }) => ({ key: Key, startedAt: Number(Initiated) }));
    },

    async download({ key, versionId }, file) {
      const { Body } = await s3.send(new GetObjectCommand({ Bucket, Key: key, VersionId: versionId }));
      await pipeline(Body as Readable, createWriteStream(file));
    },

    async remove(Key) {
      await s3.send(new DeleteObjectCommand({ Bucket, Key }));
    },
  };
}
