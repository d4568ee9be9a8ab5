import { Duration, TimeZone } from "aws-cdk-lib";
import type { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import { ContextAttribute, Schedule, ScheduleExpression, ScheduleTargetInput } from "aws-cdk-lib/aws-scheduler";
import { StepFunctionsStartExecution } from "aws-cdk-lib/aws-scheduler-targets";
import type { IStateMachine } from "aws-cdk-lib/aws-stepfunctions";
import { Construct } from "constructs";
import type { Core } from "./core.ts";
import { allow, stateMachineAccess } from "./intake-access.ts";
import { nightlySettingsOf } from "./intake-props.ts";

const PLANS_PREFIX = "runs/nightly/maps/";

/**
 * The nightly schedule, and the function that sends scheduled tasks to intake, which reads them and starts the runs.
 */
export class Nightly extends Construct {
  readonly nightlyFunction: LambdaFunction;
  readonly #settings: ReturnType<typeof nightlySettingsOf>;

  constructor(scope: Construct, id: string, core: Core) {
    super(scope, id);
    this.#settings = nightlySettingsOf(core.props);
    const machines = stateMachineAccess(this, core);
    // Do not rename the id "Turns": CloudFormation would replace the function and delete its logs.
    this.nightlyFunction = core.handler(this, "Turns", {
      file: "nightly",
      environment: { ...machines.environment, ESPO_NIGHTLY_WORKERS: String(this.#settings.workers) },
      storeAccess: { read: [PLANS_PREFIX], write: [PLANS_PREFIX], records: ["getMany", "query"] },
    });
    allow(this.nightlyFunction, machines.describe("espo"), machines.describe("intake"), machines.start("intake"));
  }

  connect({ nightlyMachine }: { nightlyMachine: IStateMachine }): void {
    const { hour, minute, zone } = this.#settings;
    new Schedule(this, "Tick", {
      description: "Sends espo tasks with schedule: nightly through intake",
      schedule: ScheduleExpression.cron({ hour, minute, timeZone: TimeZone.of(zone) }),
      target: new StepFunctionsStartExecution(nightlyMachine, {
        input: ScheduleTargetInput.fromObject({ tick: ContextAttribute.scheduledTime }),
        // By default Scheduler retries 185 times, and could start the nightly execution in the middle of the day.
        retryAttempts: 3,
        maxEventAge: Duration.hours(1),
      }),
    });
  }
}
