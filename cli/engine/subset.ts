/**
 * Checks that a definition uses only the subset of ASL that the laptop engine is known to run as AWS does. The engine
 * would run many other features incorrectly, with no error.
 */
import { isPlainObject, omit } from "es-toolkit";
import { isDistributed, type Machine, replacePaths, type State } from "./asl.ts";

const FLOW_FIELDS = ["InputPath", "OutputPath", "Next", "End"];
const WORK_FIELDS = [...FLOW_FIELDS, "ResultPath", "ResultSelector", "Retry", "Catch"];
const ITEM_FIELDS = [
  "ItemProcessor",
  "ItemsPath",
  "ItemReader",
  "ItemSelector",
  "MaxConcurrency",
  "MaxConcurrencyPath",
];
const FIELDS_BY_TYPE: Record<string, string[]> = {
  Task: [...WORK_FIELDS, "Resource", "Parameters", "TimeoutSeconds"],
  Map: [...WORK_FIELDS, ...ITEM_FIELDS, "Label"],
  Parallel: [...WORK_FIELDS, "Branches", "Parameters"],
  Pass: [...FLOW_FIELDS, "Parameters", "Result", "ResultPath"],
  Wait: [...FLOW_FIELDS, "Seconds", "SecondsPath"],
  Choice: ["InputPath", "OutputPath", "Choices", "Default"],
  Succeed: ["InputPath", "OutputPath"],
  Fail: ["Error", "ErrorPath", "Cause", "CausePath"],
};
const MACHINE_FIELDS = ["StartAt", "States", "TimeoutSeconds", "ProcessorConfig", "Version"];

const PLAIN_PATH = /^\$\$?(\.[\w-]+|\[\d+\]|\['[\w -]+'\])*$/;
const CONTEXT_PATH = /^\$\$\.(Execution\.(Id|Name|StartTime|Input)|Map\.Item\.(Index|Value))\b/;

type Rule = [broken: unknown, violation: string];

/** Returns one message for each part of the definition that is outside the subset. */
export function subsetViolations(definition: unknown): string[] {
  return machineViolations(definition, "The workflow", false);
}

function machineViolations(definition: unknown, machineName: string, inMap: boolean): string[] {
  if (!isPlainObject(definition) || !isPlainObject(definition.States)) return [`${machineName}: has no States`];
  const machine = definition as Machine;
  const isState = (name: string) => Object.hasOwn(machine.States, name);
  const machineRules: Rule[] = [
    ...fieldRules(machine, MACHINE_FIELDS),
    [!isState(machine.StartAt), "StartAt names no state"],
  ];
  return [
    ...violationsOf(machineName, machineRules),
    ...Object.entries(machine.States).flatMap(([name, state]) => [
      ...violationsOf(name, [
        [name === "Next", "a state cannot be named Next"],
        ...targetsOf(state).map((target): Rule => [!isState(target), `goes to ${target}, which is not a state here`]),
        ...stateRules(state),
        ...(state.Type === "Map" ? mapRules(state) : []),
        ...pathRules(state, inMap),
      ]),
      ...(state.Branches ?? []).flatMap((branch) => machineViolations(branch, name, inMap)),
      ...(state.Type === "Map" ? machineViolations(state.ItemProcessor, `${name}'s ItemProcessor`, true) : []),
    ]),
  ];
}

function violationsOf(name: string, rules: Rule[]): string[] {
  return rules.filter(([broken]) => broken).map(([, violation]) => `${name}: ${violation}`);
}

function targetsOf({ Next, Default, Choices = [], Catch = [] }: State): string[] {
  return [Next, Default, ...[...Choices, ...Catch].map((rule) => rule.Next)].filter((name) => name !== undefined);
}

function fieldRules(part: object, allowed: string[]): Rule[] {
  return Object.entries(part).map(([field, value]) => [
    field === "QueryLanguage" ? value !== "JSONPath" : ![...allowed, "Type", "Comment"].includes(field),
    `${field === "QueryLanguage" ? value : field} is not supported`,
  ]);
}

function stateRules(state: State): Rule[] {
  const fields = FIELDS_BY_TYPE[state.Type];
  if (!fields) return [[true, `the type ${state.Type} is not supported`]];
  const isTask = state.Type === "Task";
  const errorHandlers = [...(state.Retry ?? []), ...(state.Catch ?? [])];
  const pathFields = Object.entries(state).filter(([field]) => field.endsWith("Path"));
  return [
    ...fieldRules(state, fields),
    [fields.includes("Next") && !state.Next === !state.End, "needs either Next or End"],
    [isTask && !/^arn:.+:states:::lambda:invoke$/.test(state.Resource ?? ""), "a Task must be lambda:invoke"],
    [isTask && !hasField(state.Parameters, "FunctionName"), "a Task needs a FunctionName"],
    [isTask && state.Parameters?.InvocationType === "Event", "a Task must wait for its function"],
    ["Result" in state && !state.Result, "a falsy Result is not supported"],
    [state.Type === "Wait" && !("Seconds" in state || "SecondsPath" in state), "a Wait needs Seconds or SecondsPath"],
    [[...errorHandlers, ...(state.Choices ?? [])].some((rule) => "Assign" in rule), "Assign is not supported"],
    [
      errorHandlers.some((rule) => rule.ErrorEquals.includes("States.DataLimitExceeded")),
      "cannot handle DataLimitExceeded",
    ],
    // The library drops every backslash from the result, which breaks nested JSON.
    [JSON.stringify(withoutChildren(state)).includes("States.JsonToString("), "States.JsonToString is not supported"],
    ...pathFields.map(([field, path]): Rule => [path !== null && !/^\$/.test(path), `${field} must be a path`]),
  ];
}

function mapRules(state: State): Rule[] {
  const distributed = isDistributed(state);
  const reader = state.ItemReader;
  const readsJson =
    /^arn:.+:states:::s3:getObject$/.test(reader?.Resource ?? "") &&
    reader?.ReaderConfig?.InputType === "JSON" &&
    hasField(reader.Parameters, "Key");
  return [
    [distributed && !state.MaxConcurrency && !state.MaxConcurrencyPath, "a Distributed Map must set its concurrency"],
    [distributed && state.ResultPath !== null, "a Distributed Map must discard its output with ResultPath: null"],
    [reader && !distributed, "only a Distributed Map has an ItemReader"],
    [reader && state.ItemsPath, "ItemsPath cannot be combined with an ItemReader"],
    [reader && !readsJson, "an ItemReader must read one JSON file by its Key"],
    ...fieldRules(reader?.ReaderConfig ?? {}, ["InputType"]),
  ];
}

function pathRules(state: State, inMap: boolean): Rule[] {
  const rules: Rule[] = [];
  const { ItemSelector, ...rest } = withoutChildren(state);
  for (const part of [{ ItemSelector }, rest]) {
    replacePaths(part, (path, field) => {
      rules.push(
        [!PLAIN_PATH.test(path), `${path} is not a plain path (no variables, wildcards, slices or filters)`],
        [path.startsWith("$$") && !CONTEXT_PATH.test(path), `${path} is not supported`],
        [inMap && path.startsWith("$$.Execution.Input"), `${path} is not supported inside a Map`],
        [part === rest && path.startsWith("$$.Map"), `${path} exists only in an ItemSelector`],
        [field === "ResultPath" && !/^\$\./.test(path), `ResultPath "${path}" is not supported`],
      );
      return path;
    });
  }
  return rules;
}

function withoutChildren(state: State) {
  return omit(state, ["Branches", "ItemProcessor"]);
}

function hasField(template: object | undefined, name: string): boolean {
  return template !== undefined && (name in template || `${name}.$` in template);
}
