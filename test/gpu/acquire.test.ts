import { describe, expect, test } from "vitest";
import { gpuWorld, MINUTE } from "./harness.ts";

const NO_CAPACITY = { code: "InsufficientInstanceCapacity", message: "" };
const quotaOf = (vcpus) => ({
  code: "VcpuLimitExceeded",
  message: `... than your current vCPU limit of ${vcpus} allows`,
});

describe("launching", () => {
  test("tries every zone of a type before the next type, and shortens a dearer type's timer", async () => {
    const world = gpuWorld({ settings: { maxCostUsd: 2 } });
    world.ec2.refuse = ({ type, subnet }) => (type !== "g5.xlarge" || subnet === "a") && NO_CAPACITY;
    await world.step("AcquireHost", await world.started());
    const tried = world.ec2.asked.map(({ type, subnet }) => `${type} ${subnet}`);
    expect(tried).toEqual(["g6.xlarge a", "g6.xlarge b", "g5.xlarge a", "g5.xlarge b"]);
    expect((world.ec2.made[0].deadline - world.clock.now) / MINUTE).toBeCloseTo((60 * 2) / 1.056 - 2, 2);
  });

  test("repeats the very same request after a lost response", async () => {
    const world = gpuWorld();
    const { launch } = world.ec2;
    const ref = await world.started();
    world.ec2.launch = (request) => launch(request).then(() => Promise.reject(new Error("Lost.")));
    await expect(world.step("AcquireHost", ref)).rejects.toThrow("Lost.");
    world.ec2.launch = launch;
    world.clock.now += MINUTE;
    await world.step("AcquireHost", ref);
    expect(world.ec2.asked).toEqual([world.ec2.asked[0], world.ec2.asked[0]]);
  });

  test("ends an instance whose id never came back", async () => {
    const world = gpuWorld();
    const { launch } = world.ec2;
    world.ec2.launch = (request) => launch(request).then(() => Promise.reject(new Error("Lost.")));
    await world.run();
    expect(world.ec2.made).toMatchObject([{ endedAt: world.clock.now }]);
  });

  test("ends an instance that arrives after its run was aborted", async () => {
    const world = gpuWorld();
    const { launch } = world.ec2;
    const ref = await world.started();
    world.ec2.launch = (request) => world.executionEnded(ref).then(() => launch(request));
    await expect(world.step("AcquireHost", ref)).rejects.toThrow("stopped");
    expect(world.ec2.made).toMatchObject([{ endedAt: world.clock.now }]);
  });

  test("waits until an inactive gateway is awake", async () => {
    const world = gpuWorld();
    world.ollama.asleepUntil = world.clock.now + 4 * MINUTE;
    expect((await world.run()).result.status).toBe("completed");
    expect(world.ec2.made[0].at).toBeGreaterThanOrEqual(world.ollama.asleepUntil);
  });

  test.each([
    [quotaOf(0), /is 0 vCPUs.*L-DB2E81BA --desired-value 4$/, false],
    [quotaOf(4), /is in use.*--desired-value 8$/, true],
    [NO_CAPACITY, /no capacity for g6.xlarge, g5.xlarge, g6e.xlarge.*again later/, true],
    [{ code: "Unsupported", message: "" }, /does not offer.*another region/, false],
    [{ code: "PendingVerification", message: "Your account is being verified." }, /being verified/, false],
  ])("explains %j, at no cost", async (refusal, message, waits) => {
    const world = gpuWorld();
    world.ec2.refuse = () => refusal;
    const { result } = await world.run();
    expect(result.error).toEqual({ name: "GpuUnavailable", message: expect.stringMatching(message) });
    expect(result.usage).toMatchObject({ costUsd: 0, unconfirmedUsd: 0 });
    expect(world.states.includes("WaitForHost")).toBe(waits);
  });
});

describe("booting", () => {
  test.each([
    [{ pullError: "pull model manifest: file does not exist" }, /cannot pull "gemma3:12b"/, 3],
    [{ pullError: "no space left on device" }, /After 30 minutes.*no space left.*get-console-output/, 31],
    [{ bootMs: 60 * MINUTE }, /After 30 minutes, Ollama has not started/, 31],
  ])("gives up on %j and ends the instance", async (ollama, message, minutes) => {
    const world = gpuWorld();
    Object.assign(world.ollama, ollama);
    expect((await world.run()).result.error.message).toMatch(message);
    const [{ at, endedAt }] = world.ec2.made;
    expect(endedAt - at).toBeLessThan(minutes * MINUTE);
  });

  test("notices an instance that turned itself off", async () => {
    const world = gpuWorld();
    const ref = await world.started();
    await world.step("AcquireHost", ref);
    await world.ec2.terminate("i-0");
    await expect(world.step("AcquireHost", ref)).rejects.toThrow(/ended while it was being set up.*i-0/);
  });
});

describe("the queue", () => {
  async function queued(maxGpus, count) {
    const world = gpuWorld({ host: { maxGpus } });
    const refs = [];
    for (let seed = 0; seed < count; seed++) refs.push(await world.started(seed));
    await Promise.all(refs.map((ref) => world.step("AcquireHost", ref)));
    return { world, refs, holders: () => world.ec2.running().map(({ attempt }) => attempt) };
  }

  test.each([1, 2])("lets %i of four simultaneous runs launch", async (maxGpus) => {
    expect((await queued(maxGpus, 4)).holders()).toHaveLength(maxGpus);
  });

  test("serves runs in order, and passes over one that has died", async () => {
    const { world, refs, holders } = await queued(1, 1);
    const [second, third] = [await world.started(1), await world.started(2)];
    for (const ref of [second, third]) await world.step("AcquireHost", ref);
    await world.step("ReleaseHost", refs[0]);
    world.clock.now += 20 * MINUTE;
    await world.step("AcquireHost", third);
    expect(holders()).toEqual([]);
    world.clock.now += 20 * MINUTE;
    await world.step("AcquireHost", third);
    expect(holders()).toEqual([third.attempt]);
  });
});

describe("the sweep", () => {
  test("spares a running attempt's instance until its deadline, and ends one that no attempt owns", async () => {
    const world = gpuWorld();
    await world.step("AcquireHost", await world.started());
    await world.ec2.launch({ token: "stray", attempt: "gone", deadline: world.clock.now + MINUTE });
    expect(await world.sweep()).toEqual(["i-1"]);
    world.clock.now = world.ec2.made[0].deadline + 1;
    expect(await world.sweep()).toEqual(["i-0"]);
  });

  test("ends an overdue instance even when the table cannot be read", async () => {
    const world = gpuWorld();
    await world.ec2.launch({ token: "late", attempt: "any", deadline: world.clock.now - 1 });
    world.ports.records.get = () => Promise.reject(new Error("The table is down."));
    await expect(world.sweep()).rejects.toThrow("table is down");
    expect(world.ec2.made).toMatchObject([{ endedAt: world.clock.now }]);
  });
});
