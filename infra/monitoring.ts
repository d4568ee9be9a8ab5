/** The optional dashboard and failure alarm. AWS bills each by the month, so both are off by default. */
import { Duration } from "aws-cdk-lib";
import { Dashboard, GraphWidget, type IMetric, MathExpression, TreatMissingData } from "aws-cdk-lib/aws-cloudwatch";
import { SnsAction } from "aws-cdk-lib/aws-cloudwatch-actions";
import { PolicyStatement, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import type { Construct } from "constructs";
import type { Core } from "./core.ts";
import type { Pipeline } from "./pipeline.ts";

export function addDashboard(
  scope: Construct,
  { table }: Core,
  { runMachine, intakeMachine, modelsFunction }: Pipeline,
): void {
  const graph = (title: string, left: IMetric[]) => new GraphWidget({ title, left, width: 12 });
  new Dashboard(scope, "Dashboard", {
    defaultInterval: Duration.days(7),
    widgets: [
      [
        graph("Runs", [
          runMachine.metricSucceeded(),
          runMachine.metricFailed(),
          runMachine.metricAborted(),
          runMachine.metricTimedOut(),
        ]),
        graph("Intake", [intakeMachine.metricSucceeded(), intakeMachine.metricFailed()]),
      ],
      [
        graph("Workers", [
          modelsFunction.metricInvocations(),
          modelsFunction.metricThrottles(),
          modelsFunction.metricErrors(),
        ]),
        graph("Table", [table.metricConsumedReadCapacityUnits(), table.metricConsumedWriteCapacityUnits()]),
      ],
    ],
  });
}

export function addFailureAlarm(scope: Construct, { topic }: Core, pipeline: Pipeline): void {
  const { runMachine, intakeMachine, nightlyMachine } = pipeline;
  const alarm = new MathExpression({
    expression: "SUM([failed, timedOut, intakeFailed, nightFailed])",
    usingMetrics: {
      failed: runMachine.metricFailed(),
      timedOut: runMachine.metricTimedOut(),
      intakeFailed: intakeMachine.metricFailed(),
      nightFailed: nightlyMachine.metricFailed(),
    },
  }).createAlarm(scope, "FailureAlarm", {
    alarmDescription: "An espo execution failed or timed out. `espo runs --cloud` shows the cause.",
    threshold: 1,
    evaluationPeriods: 1,
    treatMissingData: TreatMissingData.NOT_BREACHING,
  });
  alarm.addAlarmAction(new SnsAction(topic));
  // Enforcing TLS replaces the topic's default policy, so the alarm needs explicit permission to publish.
  topic.addToResourcePolicy(
    new PolicyStatement({
      principals: [new ServicePrincipal("cloudwatch.amazonaws.com")],
      actions: ["sns:Publish"],
      resources: [topic.topicArn],
      conditions: { ArnEquals: { "aws:SourceArn": alarm.alarmArn } },
    }),
  );
}
