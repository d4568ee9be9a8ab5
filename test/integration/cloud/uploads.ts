import { expect, test } from "vitest";
import type { Cloud } from "../../support/cloud/deploy.ts";
import { requestsOf, tinyTask } from "../../support/cloud/tasks.ts";
import { laptopHarness } from "../../support/laptop-run.ts";
import { isDiagnosis, scriptedModels } from "../../support/scripted-task.ts";

const WRONG_KEY = "sk-ant-wrong-key-for-tests";

const noticesOf = (cloud: Cloud, name: string) => cloud.notices.filter((notice) => notice.name === name);

function busEventsOf(cloud: Cloud, name: string) {
  return cloud.calls
    .filter(({ service, status }) => service === "events" && status === 200)
    .flatMap(({ body }) => JSON.parse(body).Entries)
    .map(({ Source, DetailType, Detail }) => ({ source: Source, type: DetailType, ...JSON.parse(Detail) }))
    .filter((event) => event.name === name);
}

export function uploads(deployed: () => Cloud) {
  test("runs once for duplicate events in any order, and gives the laptop's result and a notice", async () => {
    const cloud = deployed();
    const optimizer = { strategies: 2, rounds: 1 };
    const files = tinyTask("routing", { train: 8, validation: 8, test: 32, optimizer, seed: 7 });
    const events = await cloud.put("tasks/café orders/", files);
    await Promise.all([...events.toReversed(), events[0], events[2]].map((event) => cloud.bus.send(event)));
    await cloud.bus.idle();
    expect(await cloud.bus.send(events[1])).toBe(1);
    await cloud.bus.idle();

    expect(await cloud.statuses("routing")).toEqual(["SUCCEEDED"]);
    const result = await cloud.result("routing");
    expect(result).toMatchObject({ status: "completed", verdict: "better", seed: 7 });
    expect(result).toEqual(await (await laptopHarness({ files })).run());
    expect(requestsOf(cloud, "routing")).toHaveLength(result.usage.studentCalls + result.usage.reflectionCalls);
    const folder = `results/routing/${result.runId}/`;
    expect(await cloud.stores.files.read(`${folder}prompt.md`)).toBe(result.winner.prompt);

    const location = `s3://${cloud.stack.output("BucketName")}/${folder}result.json`;
    const notice = { runId: result.runId, verdict: "better", costUsd: result.usage.costUsd, location };
    expect(noticesOf(cloud, "routing")).toMatchObject([notice]);
    expect(busEventsOf(cloud, "routing")).toMatchObject([{ ...notice, source: "espo", type: "Run Finished" }]);
  });

  test("starts nothing for an object outside tasks/", async () => {
    const cloud = deployed();
    const events = await cloud.put("", { "results/a/b.txt": "b", "submissions/a/espo.yaml": "c", "tasks.csv": "d" });
    expect(await Promise.all(events.map((event) => cloud.bus.send(event)))).toEqual([0, 0, 0]);
  });

  test("invokes no function for a file in an ignored folder", async () => {
    const cloud = deployed();
    const before = cloud.lambda.invocations.length;
    const [event] = await cloud.put("tasks/café orders/", { ".venv/lib/a.py": "a" });
    expect(await cloud.bus.send(event)).toBe(1);
    await cloud.bus.idle();
    expect(cloud.lambda.invocations).toHaveLength(before);
  });

  test("that is invalid leaves its errors under results/, and spends nothing", async () => {
    const cloud = deployed();
    await cloud.upload("bad", tinyTask("bad", { metrik: "exact" }));
    await cloud.bus.idle();

    expect(await cloud.keys("results/bad/")).toEqual(["results/bad/errors.txt"]);
    expect(await cloud.stores.files.read("results/bad/errors.txt")).toMatch(/^espo\.yaml:\d+: .*metrik/);
    expect([await cloud.executions("bad"), requestsOf(cloud, "bad")]).toEqual([[], []]);
    expect(noticesOf(cloud, "bad")).toMatchObject([{ status: "refused", costUsd: 0 }]);
  });

  test("fails as an execution on a bad key, and resumes when uploaded again, paying for no reply twice", async () => {
    const cloud = deployed();
    const files = tinyTask("bad");
    // The key becomes invalid during the run, so that there is something to resume.
    cloud.script.respond = async (request) => {
      if (isDiagnosis(request)) await cloud.setApiKey(WRONG_KEY);
      return scriptedModels(request);
    };
    await cloud.upload("bad", files);
    await cloud.bus.idle();

    const failed = await cloud.result("bad");
    // The training rows, and the diagnosis.
    expect(failed).toMatchObject({ status: "failed", usage: { studentCalls: 4, reflectionCalls: 1 } });
    expect(failed.error.message).toMatch(/key/);
    expect(await cloud.executions("bad")).toMatchObject([{ status: "FAILED", cause: failed.error.message }]);
    expect(await cloud.stores.files.read("results/bad/errors.txt")).toBeUndefined();

    await cloud.reset();
    await cloud.upload("bad", { "prompt.md": files["prompt.md"] });
    await cloud.bus.idle();

    expect(await cloud.statuses("bad")).toEqual(["FAILED", "SUCCEEDED"]);
    const resumed = await cloud.result("bad");
    expect(resumed).toEqual({ ...(await (await laptopHarness({ files })).run()), runId: failed.runId });
    const paid = requestsOf(cloud, "bad").filter(({ tokens }) => tokens.output > 0);
    expect(paid).toHaveLength(resumed.usage.studentCalls + resumed.usage.reflectionCalls);
    expect(noticesOf(cloud, "bad").slice(-2)).toMatchObject([{ status: "failed" }, { status: "completed" }]);
  });
}
