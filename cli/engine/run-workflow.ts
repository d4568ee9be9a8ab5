import { randomUUID } from "node:crypto";
import { type Machine, replacePaths } from "./asl.ts";
import { WorkflowFailed } from "./failure.ts";
import { jsonRoundTrip, runMachine } from "./run-machine.ts";
import { newExecution, type WorkflowOptions, withController } from "./scope.ts";
import { subsetViolations } from "./subset.ts";

export { WorkflowFailed, type WorkflowOptions };

/**
 * Runs a Step Functions definition in this process, and returns its output. Rejects with `WorkflowFailed` or the
 * signal's reason, but only after every running invocation has ended.
 */
export async function runWorkflow(definition: unknown, input: unknown, options: WorkflowOptions): Promise<unknown> {
  const violations = subsetViolations(definition);
  if (violations.length > 0) throw new Error(`This workflow cannot run on a laptop:\n${violations.join("\n")}`);
  // The library overwrites `$$.Execution` in each nested machine, so the real execution is passed as `$$.Root`.
  const machine = replacePaths(definition as Machine, (path) => path.replace(/(?<=^\$\$\.)Execution/, "Root"));
  const execution = newExecution(options.executionName ?? randomUUID(), jsonRoundTrip(input));
  let childFailure: WorkflowFailed | undefined;
  const onChildFailure = (error: Error) => {
    childFailure = new WorkflowFailed(error.name, error.message);
  };

  try {
    return await withController(options.signal, ({ signal }) =>
      runMachine(machine, execution.Input, { options, signal, execution, inChild: false, runMachine, onChildFailure }),
    );
  } catch (error) {
    options.signal?.throwIfAborted();
    throw new WorkflowFailed((error as Error).name, (error as Error).message, childFailure);
  }
}
