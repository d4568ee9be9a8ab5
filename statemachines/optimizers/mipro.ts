import { Chain } from "aws-cdk-lib/aws-stepfunctions";
import type { Flow } from "../flow.ts";

/** MIPROv2: bootstrap sets of demos, propose instructions, and search the combinations. */
export function search(flow: Flow): Chain {
  const each = (own: string, name: string) =>
    flow
      .own(own, `MiproFirst${name}`)
      .next(flow.repeat(`MiproAnother${name}`, Chain.start(flow.own(own, `MiproNext${name}`))));

  const trial = flow.score("MiproTrial", "planned").next(flow.own("Next", "MiproNextTrial"));

  return flow
    .score("MiproStart", "start")
    .next(each("Bootstrap", "DemoSet"))
    .next(each("Propose", "Proposals"))
    .next(flow.own("Next", "MiproFirstTrial"))
    .next(flow.repeat("MiproAnotherTrial", trial))
    .next(flow.own("Select", "MiproSelect"));
}
