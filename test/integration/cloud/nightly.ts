import { randomUUID } from "node:crypto";
import { DescribeExecutionCommand, StartExecutionCommand } from "@aws-sdk/client-sfn";
import { expect, test } from "vitest";
import { espo } from "../../support/cloud/cli.ts";
import type { Cloud } from "../../support/cloud/deploy.ts";
import { allows, statementsOf } from "../../support/cloud/policy.ts";
import { nameIn } from "../../support/cloud/stack.ts";
import { tinyTask } from "../../support/cloud/tasks.ts";
import { isProposal, isReflection, ruleFor, scriptedModels, TOPICS, ticketsCsv } from "../../support/scripted-task.ts";

const NAME = "nocturnal";
const DAY_MS = 86_400_000;
const BETTER_PROMPT = [
  `You route tickets for a shop with great care. The shop is ${NAME}.`,
  ...TOPICS.map(ruleFor),
].join("\n");
const PROMOTE_COMMAND = `espo prompt promote ${NAME} 2 --cloud --stack Espo --region us-east-1`;

const sameProposal = (request) =>
  isProposal(request) ? JSON.stringify({ prompt: BETTER_PROMPT }) : scriptedModels(request);

/** Starts the nightly workflow as Scheduler would, `day` days from now. Returns the new model calls and notices. */
async function runNightly(cloud: Cloud, day: number, deliveries = 1) {
  const [{ properties }] = cloud.stack.ofType("Scheduler::Schedule");
  const { Arn: stateMachineArn, RoleArn, Input } = properties.Target;
  const start = { action: "states:StartExecution", resource: stateMachineArn };
  expect(allows(statementsOf(cloud.stack, nameIn(RoleArn)), start)).toBe(true);

  cloud.lambda.clockAheadMs = day * DAY_MS;
  const time = new Date(Date.now() + day * DAY_MS).toISOString().replace(/\.\d+/, "");
  const input = Input.replace("<aws.scheduler.scheduled-time>", time);
  const before = { calls: cloud.models.requests.length, notices: cloud.notices.length };
  for (let delivery = 0; delivery < deliveries; delivery++) {
    const { sfn } = cloud.clients;
    const { executionArn } = await sfn.send(new StartExecutionCommand({ stateMachineArn, name: randomUUID(), input }));
    await cloud.bus.idle();
    const ended = await sfn.send(new DescribeExecutionCommand({ executionArn }));
    expect(ended).toMatchObject({ status: "SUCCEEDED" });
    expect(JSON.parse(ended.output)).toEqual({ tasks: 1 });
  }
  return { calls: cloud.models.requests.length - before.calls, notices: cloud.notices.slice(before.notices) };
}

/** These tests share one task, so each depends on the ones before it. */
export function nightly(deployed: () => Cloud) {
  const current = async () => JSON.parse(await deployed().stores.files.read(`prompts/${NAME}/current.json`));
  async function upload(files: Record<string, string>) {
    deployed().script.respond = sameProposal;
    await deployed().upload(NAME, files);
    await deployed().bus.idle();
  }

  test("is promoted by the first nightly run that has enough rows", async () => {
    const cloud = deployed();
    const data = { train: "train.csv", validation: "validation.csv", test: "days" };
    // With fewer rows and resamples, the bootstrap can tie and keep the shorter prompt.
    const optimizer = { strategies: 1, rounds: 0, resamples: 5 };
    const task = tinyTask(NAME, { schedule: "nightly", promote: "auto", data, validation: 8, optimizer });
    // The starting prompt gets the first day's rows right, so they can show no gain.
    await upload({ ...task, "days/0.csv": ticketsCsv("test", 2) });
    await upload({ "days/1.csv": ticketsCsv("test", 14, 2) });
    expect([await cloud.statuses(NAME), (await current()).version]).toEqual([["SUCCEEDED"], 1]);

    const { notices } = await runNightly(cloud, 1);
    expect(notices).toMatchObject([{ verdict: "better", promotion: { outcome: "promoted", version: 2, current: 2 } }]);
    expect(await current()).toMatchObject({ version: 2, steps: [{ prompt: BETTER_PROMPT }] });
  });

  test("makes no model call if nothing has changed, even when the schedule fires twice", async () => {
    expect(await runNightly(deployed(), 2, 2)).toEqual({ calls: 0, notices: [] });
    expect(await deployed().executions(NAME)).toHaveLength(2);
  });

  test("keeps a rollback, though the same prompt wins again", async () => {
    const cloud = deployed();
    await espo(cloud, "prompt", "rollback", NAME, "--cloud");
    await upload({ "days/3.csv": ticketsCsv("test", 24, 16) });
    const promotion = {
      outcome: "proposed",
      held: "This prompt was rolled back before.",
      command: PROMOTE_COMMAND,
    };
    expect((await runNightly(cloud, 3)).notices).toMatchObject([{ verdict: "better", promotion }]);
    expect((await current()).version).toBe(1);
  });

  test("is checked a week later, and run again because its student has got worse", async () => {
    const cloud = deployed();
    cloud.script.respond = (request) => (isReflection(request) ? sameProposal(request) : "unsure");
    expect((await runNightly(cloud, 10)).notices).toMatchObject([
      { kind: "drift-check", verdict: "fallen", drift: { version: 1, rows: 40, referenceScore: 0.25, score: 0 } },
      { kind: "run", status: "completed" },
    ]);
  });

  test("is promoted by the command in its notice", async () => {
    const cloud = deployed();
    await espo(cloud, ...PROMOTE_COMMAND.split(" ").slice(1));
    expect((await current()).version).toBe(2);
    const history = JSON.parse(await espo(cloud, "prompt", "history", NAME, "--cloud", "--json"));
    expect(history.changes.map(({ action }) => action)).toEqual(["first", "auto-promote", "rollback", "promote"]);
  });
}
