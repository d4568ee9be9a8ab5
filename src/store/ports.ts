/** The two stores, shaped for DynamoDB and S3. One contract suite runs against every adapter. */

export interface Key {
  partition: string;
  sort: string;
}

export interface Stored<T> {
  sort: string;
  value: T;
  /** Opaque, and different after every write. */
  revision: string;
}

export interface PutOptions {
  /** Write only over this revision. `null` writes only where there is no record, or an expired one. */
  ifRevision?: string | null;
  /** Epoch milliseconds. From then on the record reads as absent, however late it is really deleted. */
  expiresAt?: number;
}

/** JSON values of any size. Every read sees every finished write. */
export interface Records {
  get<T>(key: Key): Promise<Stored<T> | undefined>;
  /** One result for each key, in order. Keys may repeat. */
  getMany<T>(keys: readonly Key[]): Promise<(T | undefined)[]>;
  /** Every record of a partition whose sort key starts with `prefix`, in the byte order of sort keys. */
  query<T>(partition: string, prefix?: string): Promise<Stored<T>[]>;
  /** False when the condition did not hold, and nothing was written. */
  put(key: Key, value: unknown, options?: PutOptions): Promise<boolean>;
  delete(key: Key, options?: { ifRevision?: string }): Promise<boolean>;
  /** Adds to named counters atomically and returns all of them. `get` reads them as the record's value. */
  add(key: Key, amounts: Readonly<Record<string, number>>): Promise<Record<string, number>>;
}

/** Text files under paths with forward slashes. A reader sees a whole file or none. */
export interface Files {
  read(path: string): Promise<string | undefined>;
  /** False when `ifAbsent` is set and the file exists. */
  write(path: string, text: string, options?: { ifAbsent?: boolean }): Promise<boolean>;
  /** The paths that start with `prefix`, sorted. */
  list(prefix: string): Promise<string[]>;
  /** Where a person finds the path: a file name or an s3:// address. */
  locate(path: string): string;
}

export interface Stores {
  records: Records;
  files: Files;
}
