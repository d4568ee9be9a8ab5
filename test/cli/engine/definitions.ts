import { runWorkflow, type WorkflowOptions } from "../../../cli/engine/run-workflow.ts";

/** A CloudFormation placeholder, as the checked-in ASL writes it. */
export const placeholder = (name: string) => `\${${name}}`;

export const task = (handler: string, fields = {}) => ({
  Type: "Task",
  Resource: `arn:${placeholder("Partition")}:states:::lambda:invoke`,
  Parameters: { FunctionName: placeholder("HandlerFunction"), Payload: { handler, "state.$": "$" } },
  OutputPath: "$.Payload",
  ...fields,
});

/** Links the states in order. A state that sets Next or End keeps it. */
export function chain(states: Record<string, object>) {
  const names = Object.keys(states);
  const linked = Object.entries(states).map(([name, state], index) => {
    if (state.Next || state.End || ["Choice", "Fail", "Succeed"].includes(state.Type)) return [name, state];
    return [name, { ...state, ...(names[index + 1] ? { Next: names[index + 1] } : { End: true }) }];
  });
  return { StartAt: names[0], States: Object.fromEntries(linked) };
}

export const inlineMap = (fields = {}, states = { Work: task("Work") }) => ({
  Type: "Map",
  ItemsPath: "$.items",
  ItemSelector: { "item.$": "$$.Map.Item.Value" },
  ItemProcessor: { ProcessorConfig: { Mode: "INLINE" }, ...chain(states) },
  ...fields,
});

export const distributedMap = (fields = {}, states = { Work: task("Work") }) => ({
  Type: "Map",
  ItemReader: {
    Resource: `arn:${placeholder("Partition")}:states:::s3:getObject`,
    ReaderConfig: { InputType: "JSON" },
    Parameters: { Bucket: placeholder("Bucket"), "Key.$": "$.key" },
  },
  ItemSelector: { "item.$": "$$.Map.Item.Value" },
  ItemProcessor: { ProcessorConfig: { Mode: "DISTRIBUTED", ExecutionType: "STANDARD" }, ...chain(states) },
  MaxConcurrency: 2,
  ResultPath: null,
  ...fields,
});

export const parallel = (branches: Record<string, object>[], fields = {}) => ({
  Type: "Parallel",
  Branches: branches.map(chain),
  ...fields,
});

export const catchAll = (Next: string) => ({ Catch: [{ ErrorEquals: ["States.ALL"], ResultPath: "$.failure", Next }] });

export const named = (name: string, message = "It broke.") => Object.assign(new Error(message), { name });

/** Runs the states with the given handlers. A Task state that has no handler returns its input. */
export function run(
  states: Record<string, object>,
  input: unknown,
  handlers = {},
  options: Partial<WorkflowOptions> = {},
) {
  return runWorkflow(chain(states), input, {
    invoke: async (_name, { handler, state }) => (handlers[handler] ? handlers[handler](state) : state),
    readItems: async () => input.items,
    timeScale: 0,
    ...options,
  });
}
