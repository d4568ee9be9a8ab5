import { GetExecutionHistoryCommand, ListExecutionsCommand } from "@aws-sdk/client-sfn";
import { expect, test } from "vitest";
import type { Cloud } from "../../support/cloud/deploy.ts";

/** Matches the tests' own rows, starting prompts, proposals, diagnoses and API keys. */
const PRIVATE = /ticket \d+ about|You route tickets|Route the topic|Send \w+ to (red|green|blue)|has no rule|sk-ant-/;

export function logs(deployed: () => Cloud) {
  test("name the run in every handler's entry", () => {
    const { invocations, logs } = deployed().lambda;
    const stateEvents = invocations.map(({ payload }) => JSON.parse(payload)).filter(({ state }) => state?.attempt);
    const entries = logs.filter(({ line }) => line.startsWith("{")).map(({ line }) => JSON.parse(line));
    const logged = entries.filter(({ handler, runId, durationMs }) => handler && runId && durationMs >= 0);
    const summary = ({ handler, runId, attempt }) => `${runId} ${attempt} ${handler}`;

    expect(stateEvents.length).toBeGreaterThan(0);
    expect(
      logged
        .filter(({ attempt }) => attempt)
        .map(summary)
        .sort(),
    ).toEqual(stateEvents.map(({ handler, state }) => summary({ handler, ...state })).sort());
  });

  test("name the run in the gateway's entries", () => {
    const { invocations, logs } = deployed().lambda;
    const isGateway = ({ id }) => id.includes("Gateway");
    const runIds = logs.filter(isGateway).map(({ line }) => JSON.parse(line).runId);
    expect(runIds.length).toBeGreaterThan(0);
    expect(runIds).toEqual(invocations.filter(isGateway).map(() => expect.stringMatching(/^[\da-f]{12}$/)));
  });

  test("contain no row, prompt or key, and neither do the notices or the execution histories", async () => {
    const { lambda, models, notices, clients, stack } = deployed();
    const texts = [...lambda.logs.map(({ line }) => line), ...notices.map((notice) => JSON.stringify(notice))];
    for (const stateMachineArn of [stack.output("RunMachineArn"), stack.output("IntakeMachineArn")]) {
      for (const { executionArn } of (await clients.sfn.send(new ListExecutionsCommand({ stateMachineArn })))
        .executions) {
        const { events } = await clients.sfn.send(new GetExecutionHistoryCommand({ executionArn }));
        texts.push(...events.map((event) => JSON.stringify(event)));
      }
    }

    expect(models.requests.every(({ body }) => PRIVATE.test(JSON.stringify(body)))).toBe(true);
    expect(models.env.ANTHROPIC_API_KEY).toMatch(PRIVATE);
    expect(texts.filter((text) => PRIVATE.test(text))).toEqual([]);
  });
}
