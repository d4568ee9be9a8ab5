import { Chain, Choice, Condition } from "aws-cdk-lib/aws-stepfunctions";
import type { NextMove } from "../../src/optimizers/gepa/states.ts";
import type { Flow } from "../flow.ts";

const nextIs = (action: NextMove) => Condition.stringEquals("$.next", action);

/** GEPA: evolve until a child is accepted, score it on every validation row, and go on until the budget is used. */
export function workflow(flow: Flow): Chain {
  const evolve = flow.optimizerState("Evolve", { name: "GepaEvolve" });
  const select = flow.optimizerState("Select", { name: "GepaSelect" });
  evolve.next(
    new Choice(flow.scope, "GepaNextMove")
      .when(nextIs("score"), flow.score("GepaChild", "planned").next(evolve))
      .when(nextIs("evolve"), evolve)
      .otherwise(select),
  );
  return Chain.custom(flow.score("GepaStart", "start").next(evolve).startState, [select], select);
}
