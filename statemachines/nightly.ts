import * as sfn from "aws-cdk-lib/aws-stepfunctions";
import type { NightlyEvent } from "../src/aws/nightly/index.ts";
import type { Flow } from "./flow.ts";
import { RETRY_ANY_ERROR } from "./intake.ts";
import { placeholder } from "./placeholders.ts";

/**
 * The nightly workflow: sends every scheduled folder through intake, each in a child execution with its own history.
 */
export function nightly(flow: Flow): sfn.IChainable {
  const { scope } = flow;
  // A RunError is not retried, because the handler would throw it again.
  const retries = [{ errors: ["RunError"], maxAttempts: 0 }, RETRY_ANY_ERROR];
  const taskState = (name: NightlyEvent["handler"]) =>
    flow.lambdaTask(name, "NightlyFunction", { handler: name }, retries);

  // Catch errors, because a failed child would stop the others. CloseNightlyRun reports the folders that were missed.
  const done = new sfn.Succeed(scope, "TaskDone");
  const runTask = taskState("RunScheduledTask").addCatch(done);
  const wait = new sfn.Wait(scope, "WaitForTask", { time: sfn.WaitTime.secondsPath("$.waitSeconds") });
  runTask.next(
    new sfn.Choice(scope, "TaskBusy")
      .when(sfn.Condition.booleanEquals("$.more", true), wait.next(runTask))
      .otherwise(done),
  );

  const forEachTask = new sfn.DistributedMap(scope, "ForEachTask", {
    itemReader: new sfn.S3JsonItemReader({
      bucketNamePath: placeholder("Bucket"),
      key: sfn.JsonPath.stringAt("$.work.file"),
    }),
    maxConcurrencyPath: "$.work.workers",
    itemSelector: { "tick.$": "$.tick", "prefix.$": "$$.Map.Item.Value.prefix" },
    resultPath: sfn.JsonPath.DISCARD,
  }).itemProcessor(runTask);

  return taskState("PlanNightlyRun").next(
    new sfn.Choice(scope, "AnyTasks")
      .when(sfn.Condition.numberGreaterThan("$.work.count", 0), forEachTask.next(taskState("CloseNightlyRun")))
      .otherwise(new sfn.Succeed(scope, "NoTasks")),
  );
}
