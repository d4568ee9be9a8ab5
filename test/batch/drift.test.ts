import { expect, test } from "vitest";
import { nightlyHarness, scheduledTask } from "../support/nightly-harness.ts";
import { batchServers, skippingWaits } from "./harness.ts";

test("a drift check reuses no reply, and sends one batch", async () => {
  const harness = nightlyHarness();
  const { api, models } = await batchServers(harness.ports.now);
  const invokeState = skippingWaits(harness.clock);
  harness.hooks.runState = (event, ports) => invokeState(event, { ...ports, models });
  await harness.upload(scheduledTask({ batch: true, test: 12, reuseRepliesDays: 30 }));
  const [batches, direct] = [api.batches.length, api.direct.length];

  const { results } = await harness.runNightlyAfter(7);
  expect(results).toMatchObject([{ kind: "drift-check", verdict: "steady", usage: { studentCalls: 12 } }]);
  expect(api.batches.slice(batches).map(({ requests }) => requests.length)).toEqual([12]);
  expect(api.direct).toHaveLength(direct);
});
