import { Duration } from "aws-cdk-lib";
import * as sfn from "aws-cdk-lib/aws-stepfunctions";
import type { IntakeEvent } from "../src/aws/intake/index.ts";
import { CLUTTER_FOLDERS } from "../src/aws/intake/listing.ts";
import type { Move } from "../src/aws/intake/state.ts";
import { type Flow, RETRIES } from "./flow.ts";
import { placeholder } from "./placeholders.ts";

/** A bad task is an answer, not an error, so whatever a step throws is worth another try. */
export const ANY_FAULT = { errors: ["States.ALL"], interval: Duration.seconds(2), maxAttempts: 3 };

const KEY = "$.detail.object.key";

/** A synced `.venv` is thousands of events, which would hold every Lambda of a new account. */
const IS_CLUTTER = sfn.Condition.and(
  sfn.Condition.isPresent(KEY),
  sfn.Condition.or(...CLUTTER_FOLDERS.map((name) => sfn.Condition.stringMatches(KEY, `tasks/*/${name}/*`))),
);

/** From an upload or a submission to a started run. Each step says what comes next. */
export function intake({ scope }: Flow): sfn.IChainable {
  const decide = new sfn.Choice(scope, "WhatNext");
  const step = (name: IntakeEvent["handler"]) => {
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
  const next = (move: Move["next"]) => sfn.Condition.stringEquals("$.next", move);

  const giveUp = step("GiveUp");
  const look = step("Poll").addCatch(giveUp, { resultPath: "$.failure" });
  const admit = step("Admit").addCatch(giveUp, { resultPath: "$.failure" });
  const wait = new sfn.Wait(scope, "Wait", { time: sfn.WaitTime.secondsPath("$.waitSeconds") });
  decide
    .when(next("poll"), look)
    .when(next("wait"), wait.next(look))
    .when(next("admit"), admit)
    .when(next("refuse"), new sfn.Fail(scope, "Refused", { errorPath: "$.error", causePath: "$.cause" }))
    .otherwise(new sfn.Succeed(scope, "Done", { outputPath: "$.outcome" }));
  return new sfn.Choice(scope, "Clutter")
    .when(IS_CLUTTER, new sfn.Succeed(scope, "Ignored"))
    .otherwise(step("Register"));
}
