/** A task on its way through the stack's intake workflow, which checks it and starts its run. */
import { type DescribeExecutionOutput, GetExecutionHistoryCommand, StartExecutionCommand } from "@aws-sdk/client-sfn";
import { z } from "zod";
import { InputError, RunError } from "../../src/base/errors.ts";
import { describeFailure } from "../../src/states/record-failure.ts";
import type { Deployment } from "./connect.ts";
import { findExecution, stopExecution } from "./executions.ts";
import { poll, type Watch } from "./polling.ts";
import type { Upload } from "./upload.ts";

const LOOKS_BEFORE_NOTICE = 10;

const accepted = z.object({ runId: z.string().regex(/^\w+$/), name: z.string().regex(/^[\w-]+$/) });
export type Accepted = z.infer<typeof accepted>;

export const submissionPrefix = (id: string, { folderName }: Upload): string => `submissions/${id}/${folderName}/`;

/** Returns the ARN of intake's execution. */
export async function submit({ sfn, intakeMachine }: Deployment, id: string, upload: Upload): Promise<string> {
  const input = JSON.stringify({ submission: submissionPrefix(id, upload), overrides: upload.overrides });
  // With a name, a request that the SDK sends twice starts one execution.
  const started = await sfn.send(new StartExecutionCommand({ stateMachineArn: intakeMachine, name: id, input }));
  return started.executionArn ?? "";
}

/** Undefined when the signal aborts first. */
export async function awaitAcceptance(
  deployment: Deployment,
  executionArn: string,
  watch: Watch,
): Promise<Accepted | undefined> {
  let looks = 0;
  const execution = await poll(watch, async () => {
    const seen = await findExecution(deployment, executionArn);
    if (seen && seen.status !== "RUNNING") return seen;
    if (++looks === LOOKS_BEFORE_NOTICE)
      watch.report({
        type: "notice",
        text: "Waiting for the stack. A run queues behind its task's other runs, and for money that other runs hold.",
      });
    return undefined;
  });
  return execution && outcomeOf(deployment, execution);
}

/**
 * Takes the task back, or returns its run if it is too late. Intake is stopped only while it waits:
 * a step that was under way would outlive the stop, and start a run that nobody is watching.
 */
export async function withdraw(
  deployment: Deployment,
  executionArn: string,
  watch: Watch,
): Promise<Accepted | undefined> {
  const lastEvent = new GetExecutionHistoryCommand({ executionArn, reverseOrder: true, maxResults: 1 });
  const execution = await poll({ ...watch, signal: new AbortController().signal }, async () => {
    const seen = await findExecution(deployment, executionArn);
    if (seen?.status !== "RUNNING") return seen;
    const { events } = await deployment.sfn.send(lastEvent);
    if (events?.[0]?.type === "WaitStateEntered") await stopExecution(deployment, executionArn);
    return undefined;
  });
  return execution && execution.status !== "ABORTED" ? outcomeOf(deployment, execution) : undefined;
}

function outcomeOf({ stack }: Deployment, execution: DescribeExecutionOutput): Accepted {
  if (execution.status === "SUCCEEDED") return accepted.parse(JSON.parse(execution.output ?? "null"));

  const { name, message } = describeFailure({ Error: execution.error ?? execution.status, Cause: execution.cause });
  if (name === "InputError")
    throw new InputError([{ file: stack, cause: `The stack refused the task.\n${message}`, fix: "" }]);
  throw new RunError(`The stack could not take the task in: ${message} (${execution.executionArn}).`);
}
