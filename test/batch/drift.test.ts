import { expect, test } from "vitest";
import { nightlyWorld, scheduledTask } from "../support/nightly-harness.ts";
import { batchServers, skippingWaits } from "./harness.ts";

test("a drift check asks afresh, in one batch", async () => {
  const world = nightlyWorld();
  const { api, models } = await batchServers(world.ports.now);
  const step = skippingWaits(world.clock);
  world.hooks.step = (event, ports) => step(event, { ...ports, models });
  await world.upload(scheduledTask({ batch: true, test: 12, reuseRepliesDays: 30 }));
  const [batches, direct] = [api.batches.length, api.direct.length];

  const { results } = await world.night(7);
  expect(results).toMatchObject([{ kind: "drift-check", verdict: "steady", usage: { studentCalls: 12 } }]);
  expect(api.batches.slice(batches).map(({ requests }) => requests.length)).toEqual([12]);
  expect(api.direct).toHaveLength(direct);
});
