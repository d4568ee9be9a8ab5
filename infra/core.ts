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
  /** If omitted, the function has no access to the table or the bucket. */
  storeAccess?: {
    /** Bucket prefixes that the function reads, in addition to the prefixes that store large records. */
    read?: string[];
    write?: string[];
    /** The methods of `Records` that the function calls, in addition to `get` and `put`. */
    records?: ("getMany" | "query" | "delete" | "add")[];
  };
}

/** The resources and helpers that all parts of the Espo construct share. */
export interface Core {
  props: EspoProps;
  limits: StackLimits;
  bucket: IBucket;
  table: ITable;
  topic: ITopic;
  /** Names are fixed in advance, so a function can refer to the machine that invokes it without a dependency cycle. */
  stateMachineName(workflow: string): string;
  /** Creates a Lambda with its own role and log group, and with ESPO_TABLE, ESPO_BUCKET and ESPO_LIMITS set. */
  handler(scope: Construct, id: string, options: HandlerOptions): LambdaFunction;
}
