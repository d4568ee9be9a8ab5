import { proposalRetryNote } from "../../src/reflection/prompts/propose.ts";
import { textOf } from "../support/scripted-task.ts";

const [BEFORE_THE_REASON] = proposalRetryNote("<reason>").split("<reason>");

/** Whether a request asks for a prompt again, because the first proposal was rejected. */
export const isSecondTry = (request) => textOf(request).includes(BEFORE_THE_REASON);
