import { Duration } from "aws-cdk-lib";
import * as sfn from "aws-cdk-lib/aws-stepfunctions";
import type { IntakeEvent } from "../src/aws/intake/index.ts";
import { CLUTTER_FOLDERS } from "../src/aws/intake/listing.ts";
import type { Move } from "../src/aws/intake/state.ts";
import { type Flow, RETRIES } from "./flow.ts";
import { placeholder } from "./placeholders.ts";

/** Handlers return an invalid task as a result instead of throwing, so every thrown error is worth retrying. */
export const ANY_FAULT = { errors: ["States.ALL"], interval: Duration.seconds(2), maxAttempts: 3 };

const OBJECT_KEY_PATH = "$.detail.object.key";

/** Checked in ASL, because a synced `.venv` sends thousands of events that would use all of a new account's Lambdas. */
const IN_IGNORED_FOLDER = sfn.Condition.and(
  sfn.Condition.isPresent(OBJECT_KEY_PATH),
  sfn.Condition.or(...CLUTTER_FOLDERS.map((name) => sfn.Condition.stringMatches(OBJECT_KEY_PATH, `tasks/*/${name}/*`))),
);

/** The intake workflow, from an upload or a submission to a started run. Each handler returns what to do next. */
export function intake({ scope }: Flow): sfn.IChainable {
  const decide = new sfn.Choice(scope, "WhatNext");
  const taskState = (name: IntakeEvent["handler"]) => {
    const Payload = { handler: name, "execution.$": "$$.Execution.Name", "state.$": "$" };
    const state = new sfn.CustomState(scope, name, {
      stateJson: {
        Type: "Task",
        Resource: `arn:${placeholder("Partition")}:states:::lambda:invoke`,
        Parameters: { FunctionName: placeholder("IntakeFunction"), Payload },
        OutputPath: "$.Payload",
      },
    });
    for (const retry of [...RETRIES, ANY_FAULT]) state.addRetry(retry);
    state.next(decide);
    return state;
  };
  const nextIs = (action: Move["next"]) => sfn.Condition.stringEquals("$.next", action);

  const giveUp = taskState("GiveUp");
  const poll = taskState("Poll").addCatch(giveUp, { resultPath: "$.failure" });
  const admit = taskState("Admit").addCatch(giveUp, { resultPath: "$.failure" });
  const wait = new sfn.Wait(scope, "Wait", { time: sfn.WaitTime.secondsPath("$.waitSeconds") });
  decide
    .when(nextIs("poll"), poll)
    .when(nextIs("wait"), wait.next(poll))
    .when(nextIs("admit"), admit)
    .when(nextIs("refuse"), new sfn.Fail(scope, "Refused", { errorPath: "$.error", causePath: "$.cause" }))
    .otherwise(new sfn.Succeed(scope, "Done", { outputPath: "$.outcome" }));
  return new sfn.Choice(scope, "InIgnoredFolder")
    .when(IN_IGNORED_FOLDER, new sfn.Succeed(scope, "Ignored"))
    .otherwise(taskState("Register"));
}
