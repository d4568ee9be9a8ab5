import { expect, it } from "vitest";
import { subsetViolations } from "../../../cli/engine/subset.ts";
import { catchAll, chain, distributedMap, inlineMap, parallel, task } from "./definitions.ts";

const reading = (path: string) => ({ Type: "Pass", Parameters: { list: [{ "value.$": path }] } });
const reader = (fields: object) => distributedMap({ ItemReader: { ...distributedMap().ItemReader, ...fields } });

it("accepts the subset, and does not mistake plain text for paths", () => {
  const states = {
    Guard: parallel([{ Distributed: distributedMap(), Inline: inlineMap() }], {
      ...catchAll("Failed"),
      Comment: "$.a[*]",
    }),
    Text: { Type: "Pass", Parameters: { filePath: "$x[*]", "a.$": "States.Format('$x[*] {}', $.a[0]['b c'])" } },
    Start: reading("$$.Execution.Input.run"),
    Failed: { Type: "Fail", ErrorPath: "$.failure.Error", CausePath: "$.failure.Cause" },
  };
  expect(subsetViolations({ ...chain(states), QueryLanguage: "JSONPath", TimeoutSeconds: 60 })).toEqual([]);
});

it.each([
  ["JSONata is not supported", task("A", { QueryLanguage: "JSONata" })],
  ["Assign is not supported", task("A", { Assign: { a: 1 } })],
  ["Assign is not supported", task("A", { Catch: [{ ErrorEquals: ["E"], Next: "Bad", Assign: {} }] })],
  ["HeartbeatSeconds is not supported", task("A", { HeartbeatSeconds: 5 })],
  ["must be lambda:invoke", task("A", { Resource: "arn:aws:states:::lambda:invoke.waitForTaskToken" })],
  ["needs a FunctionName", task("A", { Parameters: {} })],
  ["must wait for its function", task("A", { Parameters: { FunctionName: "f", InvocationType: "Event" } })],
  ["DataLimitExceeded", task("A", { Retry: [{ ErrorEquals: ["States.DataLimitExceeded"] }] })],
  ['ResultPath "$"', task("A", { ResultPath: "$" })],
  ['ResultPath "$"', task("A", { Catch: [{ ErrorEquals: ["E"], Next: "Bad", ResultPath: "$" }] })],
  ["goes to Nowhere", task("A", catchAll("Nowhere"))],
  ["either Next or End", task("A", { Next: "Bad", End: true })],
  ["falsy Result", { Type: "Pass", Result: 0 }],
  ["type Sleep", { Type: "Sleep" }],
  ["needs Seconds", { Type: "Wait" }],
  ["CausePath must be a path", { Type: "Fail", CausePath: "States.Format('{}', $.a)" }],
  ["$.a[*] is not a plain path", { Type: "Choice", Choices: [{ Not: { Variable: "$.a[*]" }, Next: "Bad" }] }],
  ["not a plain path", reading("$.a[?(@.b > 1)]")],
  ["not a plain path", reading("$..a")],
  ["not a plain path", reading("States.ArrayLength($.a[1:])")],
  ["$total is not a plain path", reading("$total")],
  ["$$.State.Name is not supported", reading("$$.State.Name")],
  ["only in an ItemSelector", reading("$$.Map.Item.Value")],
  ["States.JsonToString", reading("States.JsonToString($.a)")],
  ["ItemBatcher is not supported", distributedMap({ ItemBatcher: {} })],
  ["ResultWriter is not supported", distributedMap({ ResultWriter: {} })],
  ["ToleratedFailureCount is not supported", distributedMap({ ToleratedFailureCount: 1 })],
  ["must set its concurrency", distributedMap({ MaxConcurrency: 0 })],
  ["must discard its output", distributedMap({ ResultPath: "$.results" })],
  ["cannot be combined", distributedMap({ ItemsPath: "$.items" })],
  ["only a Distributed Map", distributedMap({ ItemProcessor: inlineMap().ItemProcessor })],
  ["one JSON file", reader({ ReaderConfig: { InputType: "JSONL" } })],
  ["one JSON file", reader({ Resource: "arn:aws:states:::s3:listObjectsV2" })],
  ["MaxItems is not supported", reader({ ReaderConfig: { InputType: "JSON", MaxItems: 5 } })],
])("reports %j, however deep the state is", (violation, Bad) => {
  for (const states of [{ Bad }, { Outer: parallel([{ Each: inlineMap({}, { Bad }) }]) }]) {
    const violations = subsetViolations(chain(states));
    expect(violations).toEqual([expect.stringContaining(violation)]);
    expect(violations[0]).toMatch(/^Bad: /);
  }
});

it("lists every violation", () => {
  const Next = inlineMap({}, { Inner: parallel([{ Read: reading("$$.Execution.Input") }]) });
  expect(subsetViolations({ ...chain({ Next }), StartAt: "Gone" })).toEqual([
    "The workflow: StartAt names no state",
    "Next: a state cannot be named Next",
    "Read: $$.Execution.Input is not supported inside a Map",
  ]);
});

it("rejects input that is not a workflow", () => {
  expect(subsetViolations("{}")).toEqual(["The workflow: has no States"]);
});
