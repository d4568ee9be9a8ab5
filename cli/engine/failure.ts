const MAX_PAYLOAD_BYTES = 256 * 1024;

/** An execution that failed, with the `error` and `cause` that Step Functions would report. */
export class WorkflowFailed extends Error {
  override readonly name = "WorkflowFailed";
  readonly error: string;
  /** For an error thrown by a function: JSON with `errorType` and `errorMessage`. */
  override readonly cause: string;
  /** The error of the Distributed Map child that failed last. As on AWS, the workflow itself cannot see it. */
  readonly childFailure: WorkflowFailed | undefined;

  constructor(error: string, cause: string, childFailure?: WorkflowFailed) {
    super(`${error}: ${cause}`);
    this.error = error;
    this.cause = cause;
    this.childFailure = childFailure;
  }
}

/** Makes an error for aws-local-stepfunctions: Retry and Catch match its `name`, and `message` becomes the Cause. */
export function stateError(name: string, cause: string): Error {
  return Object.assign(new Error(cause), { name });
}

/** Makes an error that Retry and Catch cannot handle. */
export function terminalError(name: string, cause: string): Error {
  return Object.assign(stateError(name, cause), { isRetryable: false, isCatchable: false });
}

/** Returns the payload's size in bytes, and throws if it is over the Step Functions limit. */
export function checkPayload(payload: unknown, description: string): number {
  const bytes = Buffer.byteLength(JSON.stringify(payload));
  if (bytes <= MAX_PAYLOAD_BYTES) return bytes;
  throw terminalError(
    "States.DataLimitExceeded",
    `${description} is ${bytes} bytes, over the limit of ${MAX_PAYLOAD_BYTES}.`,
  );
}
