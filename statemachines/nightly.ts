import * as sfn from "aws-cdk-lib/aws-stepfunctions";
import type { NightlyEvent } from "../src/aws/nightly/index.ts";
import { type Flow, RETRIES } from "./flow.ts";
import { ANY_FAULT } from "./intake.ts";
import { placeholder } from "./placeholders.ts";

/** From the schedule's tick to every scheduled folder's turn in intake. Each turn has a history of its own. */
export function nightly({ scope }: Flow): sfn.IChainable {
  const step = (name: NightlyEvent["handler"]) => {
    const state = new sfn.CustomState(scope, name, {
      stateJson: {
        Type: "Task",
        Resource: `arn:${placeholder("Partition")}:states:::lambda:invoke`,
        Parameters: { FunctionName: placeholder("NightlyFunction"), Payload: { handler: name, "state.$": "$" } },
        OutputPath: "$.Payload",
      },
    });
    // A RunError is the step's answer, and would come again.
    for (const retry of [...RETRIES, { errors: ["RunError"], maxAttempts: 0 }, ANY_FAULT]) state.addRetry(retry);
    return state;
  };

  // A child that failed would stop the others. CloseNight finds the folders that were missed.
  const over = new sfn.Succeed(scope, "TurnOver");
  const turn = step("RunScheduledTask").addCatch(over);
  const wait = new sfn.Wait(scope, "WaitForTask", { time: sfn.WaitTime.secondsPath("$.waitSeconds") });
  turn.next(
    new sfn.Choice(scope, "TaskBusy")
      .when(sfn.Condition.booleanEquals("$.more", true), wait.next(turn))
      .otherwise(over),
  );

  const turns = new sfn.DistributedMap(scope, "Turns", {
    itemReader: new sfn.S3JsonItemReader({
      bucketNamePath: placeholder("Bucket"),
      key: sfn.JsonPath.stringAt("$.work.file"),
    }),
    maxConcurrencyPath: "$.work.workers",
    itemSelector: { "tick.$": "$.tick", "prefix.$": "$$.Map.Item.Value.prefix" },
    resultPath: sfn.JsonPath.DISCARD,
  }).itemProcessor(turn);

  return step("PlanNightlyRun").next(
    new sfn.Choice(scope, "AnyTasks")
      .when(sfn.Condition.numberGreaterThan("$.work.count", 0), turns.next(step("CloseNightlyRun")))
      .otherwise(new sfn.Succeed(scope, "NoTasks")),
  );
}
