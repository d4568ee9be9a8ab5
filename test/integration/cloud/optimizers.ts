import { expect, test } from "vitest";
import { mergingHarness } from "../../optimizers/gepa/support.ts";
import type { Cloud } from "../../support/cloud/deploy.ts";
import { tinyTask } from "../../support/cloud/tasks.ts";
import { laptopHarness } from "../../support/laptop-run.ts";
import { isProposal, ruleFor, scriptedModels, TOPICS, taskFiles } from "../../support/scripted-task.ts";

export function optimizers(deployed: () => Cloud) {
  async function runOnBothBackends(name: string, files, respond) {
    const cloud = deployed();
    cloud.script.respond = respond;
    await cloud.upload(name, files);
    await cloud.bus.idle();
    expect(await cloud.statuses(name)).toEqual(["SUCCEEDED"]);
    const result = await cloud.result(name);
    expect(result).toEqual(await (await laptopHarness({ files, respond })).run());
    return result;
  }

  test("gives the laptop's result for one prompt", async () => {
    const files = tinyTask("evolved", { optimizer: { name: "gepa", metricCalls: 24 } });
    // Propose every rule at once, so that a child is accepted whatever the request's wording.
    const learned = JSON.stringify({ prompt: TOPICS.map(ruleFor).join("\n") });
    const respond = (request) => (isProposal(request) ? learned : scriptedModels(request));
    const { candidates } = await runOnBothBackends("evolved", files, respond);
    expect(candidates.map(({ origin }) => origin)).toContain("reflective-mutation");
  });

  test("gives the laptop's result for a program of two steps, where a merged candidate wins", async () => {
    const { settings, files, respond } = mergingHarness({ name: "merged", test: 2 });
    const result = await runOnBothBackends("merged", { ...taskFiles(settings), ...files }, respond);
    expect(result.candidates.at(-1)).toMatchObject({ id: result.winner.id, origin: "merge" });
  });
}
