import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import type { FunctionOptions, Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import type { ITopic } from "aws-cdk-lib/aws-sns";
import type { Construct } from "constructs";
import type { StackLimits } from "../src/aws/limits.ts";
import type { EspoProps } from "./props.ts";

export interface HandlerOptions extends FunctionOptions {
  /** The file in lambdas/, without its extension. It exports `handler`. */
  file: string;
  /** Without it, the function has no access to the table or the bucket. */
  storeAccess?: {
    /** Prefixes in the bucket that it reads, beside those that records spill to. */
    read?: string[];
    write?: string[];
    /** The methods of `Records` that it calls, beside `get` and `put`. */
    records?: ("getMany" | "query" | "delete" | "add")[];
  };
}

/** What the parts of the construct share. */
export interface Core {
  props: EspoProps;
  limits: StackLimits;
  bucket: IBucket;
  table: ITable;
  topic: ITopic;
  /** Known before the state machines exist, so that functions which they invoke can name them without a cycle. */
  stateMachineName(workflow: string): string;
  /** A bundled handler with its own role and log group, and ESPO_TABLE, ESPO_BUCKET and ESPO_LIMITS set. */
  handler(scope: Construct, id: string, options: HandlerOptions): LambdaFunction;
}
