import { Stack } from "aws-cdk-lib";
import { Chain, StateGraph } from "aws-cdk-lib/aws-stepfunctions";
import { expect, test } from "vitest";
import { Flow } from "../../statemachines/flow.ts";
import { defineRunWorkflow } from "../../statemachines/run.ts";

test("a search that ends with a loop goes on to the test", () => {
  const stack = new Stack();
  const search = (flow) =>
    flow.optimizerState("First").next(flow.repeat("Again", Chain.start(flow.optimizerState("Next"))));
  const { startState } = defineRunWorkflow(new Flow(stack), new Map([["toy", search]]));
  const { States } = stack.resolve(new StateGraph(startState, "toy").toGraphJson());
  expect(States.Run.Branches[0].States.Again.Default).toBe("Account");
});
