/** An in-memory Step Functions and upload bucket. Runs use the real intake, workflow, handlers and model clients. */

import { writeFile } from "node:fs/promises";
import { setTimeout as delay } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { runCloudCommand } from "../../../cli/commands/run-cloud.ts";
import { runWorkflow } from "../../../cli/engine/run-workflow.ts";
import { runIntakeState } from "../../../src/aws/intake/index.ts";
import { storedProgress } from "../../../src/aws/progress.ts";
import { connectModels } from "../../../src/models/connect.ts";
import { runState, stateEvent } from "../../../src/states/index.ts";
import { openLaptopStores } from "../../../src/store/laptop.ts";
import definition from "../../../statemachines/espo.asl.json" with { type: "json" };
import { laptopHarness } from "../../support/laptop-run.ts";
import { scratchFolder } from "../../support/scripted-task.ts";
import { LIMITS } from "../../support/stack-limits.ts";
import { captured } from "../commands/output.ts";

const ARN = "arn:aws:states:us-east-1:111111111111";
export const SMALL = { train: 8, validation: 8, test: 8, optimizer: { rounds: 0, strategies: 1, resamples: 2 } };

export async function cloudHarness({ settings = {}, files = {}, limits = {} } = {}) {
  const harness = await laptopHarness({ settings: { ...SMALL, ...settings }, files });
  const stores = openLaptopStores(scratchFolder());
  const uploads: Record<string, string> = {};
  const executions = new Map();
  /** Tests replace these to delay or break the stack. */
  const hooks = { beforeHandler: async (_handler, _execution) => {}, beforeCall: (_) => {} };

  function launch(machine, name, input, work) {
    const executionArn = `${ARN}:execution:${machine}:${name}`;
    const execution = { machine, name, input: JSON.stringify(input), status: "RUNNING", abort: new AbortController() };
    const end = (ending) => execution.status === "RUNNING" && Object.assign(execution, ending);
    const done = work(execution).then(
      (output) => end({ status: "SUCCEEDED", output: JSON.stringify(output) }),
      (error) => end({ status: "FAILED", error: error.name, cause: error.message }),
    );
    executions.set(executionArn, Object.assign(execution, { done }));
    return executionArn;
  }

  /** As on AWS, stopping the execution does not abort a handler that is running. */
  async function invoke(event, execution) {
    await hooks.beforeHandler(event.handler, execution);
    execution.abort.signal.throwIfAborted();
    const { report, flush } = storedProgress(stores.records, event.state.runId);
    const models = connectModels({ env: harness.server.env });
    const timing = { now: Date.now, sleep: () => delay(1), deadline: Number.POSITIVE_INFINITY };
    const ports = { ...stores, ...timing, models, report, maxWorkers: 2, signal: new AbortController().signal };
    return runState(stateEvent.parse(event), ports).finally(flush);
  }

  const intakePorts = {
    ...stores,
    now: Date.now,
    scratch: scratchFolder(),
    limits: { ...LIMITS, ...limits },
    cliFlags: " --cloud",
    send: async () => {},
    warn() {},
    uploads: {
      list: (prefix) =>
        Object.keys(uploads)
          .filter((key) => key.startsWith(prefix))
          .map((key) => ({ key, versionId: "1", bytes: uploads[key].length })),
      download: ({ key }, file) => writeFile(file, uploads[key]),
    },
    runs: {
      describe: async (name) => executions.get(`${ARN}:execution:espo:${name}`),
      start: async (name, ref) =>
        launch("espo", name, ref, (execution) =>
          runWorkflow(definition, ref, {
            signal: execution.abort.signal,
            invoke: (_name, event) => invoke(event, execution),
            readItems: async (path) => JSON.parse(await stores.files.read(path)),
          }),
        ),
    },
  };

  async function intake(input, execution) {
    let [handler, state] = ["Register", input];
    for (;;) {
      execution.abort.signal.throwIfAborted();
      await hooks.beforeHandler(handler, execution);
      state = await runIntakeState({ handler, state, execution: execution.name }, intakePorts);
      if (state.next === "done") return state.outcome;
      if (state.next === "refuse") throw Object.assign(new Error(state.cause), { name: state.error });
      execution.waiting = state.next === "wait";
      if (execution.waiting) await delay(50);
      execution.waiting = false;
      handler = state.next === "admit" ? "Admit" : "Poll";
    }
  }

  const running = () => [...executions.values()].filter((each) => each.machine === "espo" && each.status === "RUNNING");
  const end = (execution, status) => {
    execution.status = status;
    execution.abort.abort();
  };
  const calls = {
    StartExecutionCommand({ name, input }) {
      const event = JSON.parse(input);
      return { executionArn: launch("intake", name, event, (execution) => intake(event, execution)) };
    },
    DescribeExecutionCommand({ executionArn }) {
      if (executions.has(executionArn)) return { ...executions.get(executionArn) };
      throw Object.assign(new Error("No such execution"), { name: "ExecutionDoesNotExist" });
    },
    GetExecutionHistoryCommand: ({ executionArn }) => ({
      events: [{ type: executions.get(executionArn).waiting ? "WaitStateEntered" : "TaskStarted" }],
    }),
    StopExecutionCommand: ({ executionArn }) => end(executions.get(executionArn), "ABORTED"),
    PutObjectCommand: ({ Key, Body }) => Object.assign(uploads, { [Key]: Body.toString() }),
  };
  const send = async (command) => {
    hooks.beforeCall(command.constructor.name);
    return calls[command.constructor.name](command.input);
  };
  const deployment = {
    stack: "Espo",
    region: "us-east-1",
    flags: " --cloud",
    bucket: "the-bucket",
    runMachine: `${ARN}:stateMachine:espo`,
    intakeMachine: `${ARN}:stateMachine:intake`,
    stores,
    sfn: { send },
    s3: { send },
    close() {},
  };
  const settled = () => Promise.all([...executions.values()].map((execution) => execution.done));
  onTestFinished(async () => {
    for (const execution of executions.values()) execution.abort.abort();
    await settled();
    stores.close();
  });

  const runInCloud = (options = {}, task = harness.folder) =>
    captured(() => runCloudCommand(task, { cloud: true, home: harness.home, deployment, pollMs: 10, ...options }));
  return { ...harness, deployment, stores, uploads, executions, hooks, running, end, settled, runInCloud };
}

export const untilStopped = ({ abort: { signal } }) =>
  new Promise((resolve) => (signal.aborted ? resolve(null) : signal.addEventListener("abort", resolve)));
