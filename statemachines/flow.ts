/** The fragments that workflows are written in. They hide the retries, the Maps and the ASL subset. */
import { Duration } from "aws-cdk-lib";
import * as sfn from "aws-cdk-lib/aws-stepfunctions";
import type { Construct } from "constructs";
import type { HandlerName, StateEvent } from "../src/states/index.ts";
import { isSharedHandler } from "../src/states/index.ts";
import type { FunctionName } from "./placeholders.ts";
import { functionFor, placeholder } from "./placeholders.ts";

/** Lambda's own faults. CDK's default list leaves out throttling, which a new account meets at once. */
export const RETRIES: sfn.RetryProps[] = [
  {
    errors: ["Lambda.TooManyRequestsException"],
    interval: Duration.seconds(1),
    backoffRate: 2,
    maxDelay: Duration.seconds(60),
    jitterStrategy: sfn.JitterType.FULL,
    maxAttempts: 100,
  },
  {
    errors: [
      "Lambda.ServiceException",
      "Lambda.AWSLambdaException",
      "Lambda.SdkClientException",
      "Lambda.ClientExecutionTimeoutException",
      "Lambda.Unknown",
      "Sandbox.Timedout",
    ],
    interval: Duration.seconds(2),
    backoffRate: 2,
    jitterStrategy: sfn.JitterType.FULL,
    maxAttempts: 4,
  },
  // Not a fault: the step carries on from its stored replies in a new invocation.
  { errors: ["OutOfTime"], interval: Duration.seconds(1), backoffRate: 1, maxAttempts: 40 },
];

const ITEM = { "runId.$": "$.runId", "attempt.$": "$.attempt", "round.$": "$.round", "item.$": "$$.Map.Item.Value" };

export class Flow {
  readonly scope: Construct;

  constructor(scope: Construct) {
    this.scope = scope;
  }

  /** A Task state that one of the shared handlers serves. State names are unique across all optimizers. */
  state(
    handler: HandlerName,
    { name = handler, evaluation }: { name?: string; evaluation?: string } = {},
  ): sfn.CustomState {
    return this.#task(name, functionFor(handler), { handler, evaluation });
  }

  /** A Task state that one of the optimizer's own handlers serves. Only with `callsModels` can it read the API key. */
  optimizerState(handler: string, { name = handler, callsModels = true } = {}): sfn.CustomState {
    if (isSharedHandler(handler)) throw new Error(`"${handler}" is a shared handler's name. Give yours another.`);
    return this.#task(name, callsModels ? "ModelsFunction" : "RecordsFunction", { handler });
  }

  #task(name: string, lambda: FunctionName, event: Omit<StateEvent, "state">): sfn.CustomState {
    const state = new sfn.CustomState(this.scope, name, {
      stateJson: {
        Type: "Task",
        Resource: `arn:${placeholder("Partition")}:states:::lambda:invoke`,
        Parameters: { FunctionName: placeholder(lambda), Payload: { ...event, "state.$": "$" } },
        OutputPath: "$.Payload",
      },
    });
    for (const retry of RETRIES) state.addRetry(retry);
    return state;
  }

  /** One wide evaluation: plan the shards, wait for any batches, score in a Distributed Map, and collect. */
  score(name: string, evaluation: string): sfn.Chain {
    return this.distributedMap(
      `Score${name}`,
      this.state("PlanScores", { name: `Plan${name}Scores`, evaluation }),
      this.state("ScoreShard", { name: `Score${name}Shard` }),
      this.state("CollectScores", { name: `Collect${name}Scores`, evaluation }),
      this.state("Batch", { name: `Batch${name}`, evaluation }),
    );
  }

  /** Runs `worker` for each of the few items that `plan` gives, side by side. */
  map(name: string, plan: sfn.CustomState, worker: sfn.CustomState, collect: sfn.CustomState): sfn.Chain {
    const map = new sfn.Map(this.scope, name, {
      itemsPath: "$.work.items",
      maxConcurrencyPath: "$.work.workers",
      itemSelector: ITEM,
      resultPath: sfn.JsonPath.DISCARD,
    }).itemProcessor(worker);
    return this.#fanOut(plan, map, collect);
  }

  /** Workers store their own results, so the Map's output is discarded. */
  distributedMap(
    name: string,
    plan: sfn.CustomState,
    worker: sfn.CustomState,
    collect: sfn.CustomState,
    poll?: sfn.CustomState,
  ): sfn.Chain {
    const map = new sfn.DistributedMap(this.scope, name, {
      itemReader: new sfn.S3JsonItemReader({
        bucketNamePath: placeholder("Bucket"),
        key: sfn.JsonPath.stringAt("$.work.file"),
      }),
      maxConcurrencyPath: "$.work.workers",
      itemSelector: ITEM,
      resultPath: sfn.JsonPath.DISCARD,
    }).itemProcessor(worker);
    return this.#fanOut(plan, map, collect, poll);
  }

  /** Runs `body` for as long as the step before it, and then its own last step, says that there is more to do. */
  repeat(name: string, body: sfn.Chain): sfn.Chain {
    const choice = new sfn.Choice(this.scope, name);
    choice.when(sfn.Condition.booleanEquals("$.more", true), body.next(choice));
    return choice.afterwards({ includeOtherwise: true });
  }

  /** `poll` runs before the Map, for as long as the plan and then `poll` itself ask for a wait. */
  #fanOut(
    plan: sfn.CustomState,
    map: sfn.Map | sfn.DistributedMap,
    collect: sfn.CustomState,
    poll?: sfn.CustomState,
  ): sfn.Chain {
    const any = new sfn.Choice(this.scope, `Need${map.node.id}`);
    if (poll) {
      const wait = new sfn.Wait(this.scope, `Await${poll.node.id}`, {
        time: sfn.WaitTime.secondsPath("$.waitSeconds"),
      });
      any.when(sfn.Condition.isPresent("$.waitSeconds"), wait.next(poll).next(any));
    }
    any.when(sfn.Condition.numberGreaterThan("$.work.count", 0), map.next(collect)).otherwise(collect);
    return sfn.Chain.custom(plan.next(any).startState, [collect], collect);
  }
}
