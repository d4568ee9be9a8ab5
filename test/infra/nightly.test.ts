import { Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { Code } from "aws-cdk-lib/aws-lambda";
import { expect, test, vi } from "vitest";
import { Espo } from "../../infra/espo.ts";
import { nightlySettingsOf, quietSecondsOf } from "../../infra/intake-props.ts";

vi.mock("../../infra/bundle.ts", () => ({ handlerCode: (file) => Code.fromInline(file) }));

test("one schedule passes its own time to the nightly workflow, and gives up within the hour", () => {
  const stack = new Stack();
  new Espo(stack, "Espo", { maxGpus: 0, nightlyTime: "4:05", nightlyTimeZone: "europe/paris" });
  expect(Object.values(Template.fromStack(stack).findResources("AWS::Scheduler::Schedule"))).toMatchObject([
    {
      Properties: {
        ScheduleExpression: "cron(5 4 * * ? *)",
        ScheduleExpressionTimezone: "Europe/Paris",
        Target: {
          Arn: { Ref: expect.stringContaining("PipelineNightly") },
          Input: '{"tick":"<aws.scheduler.scheduled-time>"}',
          RetryPolicy: { MaximumRetryAttempts: 3, MaximumEventAgeInSeconds: 3600 },
        },
      },
    },
  ]);
});

test("by default, two tasks run at once at 03:00 UTC, and an upload must be quiet for a minute", () => {
  expect([nightlySettingsOf({}), quietSecondsOf({})]).toEqual([
    { hour: "3", minute: "0", zone: "UTC", workers: 2 },
    60,
  ]);
});

test.each([
  ["nightlyTime", "24:00"],
  ["nightlyTime", "3pm"],
  ["nightlyTimeZone", "Paris"],
  ["nightlyTimeZone", "+02:00"],
  ["nightlyConcurrency", 0],
  ["uploadQuietSeconds", 0.5],
])("%s: %s is rejected", (prop, value) => {
  expect(() => [nightlySettingsOf, quietSecondsOf].map((read) => read({ [prop]: value }))).toThrow(
    `Espo: ${prop} is wrong.`,
  );
});
