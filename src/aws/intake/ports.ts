import type { ModelServers } from "../../models/port.ts";
import type { CloudPorts, Executions } from "../ports.ts";

export interface ObjectVersion {
  key: string;
  versionId: string;
  bytes: number;
  modifiedAt: number;
}

/** The users' uploads in the bucket. Objects are versioned, and their keys may not be valid file paths. */
export interface Uploads {
  /** The current version of each object under `prefix`, in key order. Deleted objects are left out. */
  list(prefix: string): AsyncIterable<ObjectVersion>;
  /** Multipart uploads that have been neither completed nor aborted. */
  unfinished(prefix: string): Promise<{ key: string; startedAt: number }[]>;
  download(object: ObjectVersion, file: string): Promise<void>;
  remove(key: string): Promise<void>;
}

export interface IntakePorts extends CloudPorts {
  uploads: Uploads;
  intakes: Executions;
  /** Names the servers that the stack's runs call. Intake itself calls no model. */
  models: ModelServers;
  /** How long a folder must stay unchanged before it is read. */
  quietSeconds: number;
  /** A folder for temporary files on the Lambda's disk. */
  scratch: string;
}
