import type { Chain } from "aws-cdk-lib/aws-stepfunctions";
import type { Flow } from "../flow.ts";

/** DSPy's BootstrapFewShot: add demos, and leave the instructions as they are. */
export function workflow(flow: Flow): Chain {
  return flow
    .score("FewShotStart", "start")
    .next(flow.optimizerState("Bootstrap", { name: "FewShotBootstrap" }))
    .next(flow.score("FewShot", "planned"))
    .next(flow.optimizerState("Select", { name: "FewShotSelect" }));
}
