import { Chain } from "aws-cdk-lib/aws-stepfunctions";
import type { Flow } from "../flow.ts";

/** MIPROv2: bootstrap sets of demos, propose instructions, and search the combinations. */
export function workflow(flow: Flow): Chain {
  const repeatHandler = (handler: string, name: string) =>
    flow
      .optimizerState(handler, { name: `MiproFirst${name}` })
      .next(
        flow.repeat(`MiproAnother${name}`, Chain.start(flow.optimizerState(handler, { name: `MiproNext${name}` }))),
      );

  const trial = flow.score("MiproTrial", "planned").next(flow.optimizerState("Next", { name: "MiproNextTrial" }));

  return flow
    .score("MiproStart", "start")
    .next(repeatHandler("Bootstrap", "DemoSet"))
    .next(repeatHandler("Propose", "Proposals"))
    .next(flow.optimizerState("Next", { name: "MiproFirstTrial" }))
    .next(flow.repeat("MiproAnotherTrial", trial))
    .next(flow.optimizerState("Select", { name: "MiproSelect" }));
}
