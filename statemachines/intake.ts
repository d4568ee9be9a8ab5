import { Duration } from "aws-cdk-lib";
import * as sfn from "aws-cdk-lib/aws-stepfunctions";
import type { IntakeEvent } from "../src/aws/intake/index.ts";
import { IGNORED_FOLDERS } from "../src/aws/intake/listing.ts";
import type { IntakeAction } from "../src/aws/intake/state.ts";
import type { Flow } from "./flow.ts";

/** Handlers return an invalid task as a result instead of throwing, so every thrown error is worth retrying. */
export const RETRY_ANY_ERROR = { errors: ["States.ALL"], interval: Duration.seconds(2), maxAttempts: 3 };

const OBJECT_KEY_PATH = "$.detail.object.key";

/**
 * Whether the uploaded file is in an ignored folder. No Lambda is used to check this, because a synced `.venv` sends
 * thousands of events, which would take all of a new account's Lambdas.
 */
const IN_IGNORED_FOLDER = sfn.Condition.and(
  sfn.Condition.isPresent(OBJECT_KEY_PATH),
  sfn.Condition.or(...IGNORED_FOLDERS.map((name) => sfn.Condition.stringMatches(OBJECT_KEY_PATH, `tasks/*/${name}/*`))),
);

/** The intake workflow, from an upload or a submission to a started run. Each handler returns what to do next. */
export function intake(flow: Flow): sfn.IChainable {
  const { scope } = flow;
  const decide = new sfn.Choice(scope, "WhatNext");
  const taskState = (name: IntakeEvent["handler"]) => {
    const event = { handler: name, "execution.$": "$$.Execution.Name" };
    const state = flow.lambdaTask(name, "IntakeFunction", event, [RETRY_ANY_ERROR]);
    state.next(decide);
    return state;
  };
  const nextIs = (action: IntakeAction["next"]) => sfn.Condition.stringEquals("$.next", action);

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
