import { InvokeCommand, type LambdaClient, LambdaServiceException } from "@aws-sdk/client-lambda";
import { RunError } from "../base/errors.ts";
import { TransientModelError } from "../models/model.ts";
import { networkFailure } from "../models/network.ts";
import type { Gateway, GatewayReply, OllamaReply } from "../run/gateway-protocol.ts";

/** Lambda turns these away before the function runs: it is throttled, or its network interface is being made. */
const TURNED_AWAY = /^(TooManyRequests|ResourceNotReady|ResourceConflict|EC2Throttled|ENINotReady)Exception$/;

function invokeFailure(error: unknown, chatting: boolean): OllamaReply {
  if (!(error instanceof LambdaServiceException)) {
    const { code, maybeSent } = networkFailure(error);
    throw new TransientModelError(`Lambda cannot be reached (${code}).`, { maybeBilled: chatting && maybeSent });
  }
  const status = error.$metadata.httpStatusCode ?? 500;
  if (status === 413) return { status, body: "" };
  if (TURNED_AWAY.test(error.name)) {
    throw new TransientModelError(`Lambda turned the gateway call away (${error.name}).`, {
      maybeBilled: false,
      throttled: error.name === "TooManyRequestsException",
    });
  }
  if (status >= 500) throw new TransientModelError(`The gateway failed (${error.name}).`, { maybeBilled: chatting });
  throw new RunError(`The gateway function cannot be invoked (${error.name}). Deploy the stack again.`);
}

/** Give it a client that makes one attempt: the caller is the one layer that retries. */
export function lambdaGateway(lambda: LambdaClient, functionName: string): Gateway {
  return async (request, abortSignal) => {
    const chatting = request.operation === "chat";
    const command = new InvokeCommand({ FunctionName: functionName, Payload: JSON.stringify(request) });
    const output = await lambda.send(command, { abortSignal }).catch((error) => invokeFailure(error, chatting));
    if ("status" in output) return output;
    if (output.FunctionError) {
      throw new TransientModelError("The gateway function failed. See its log.", { maybeBilled: chatting });
    }
    const reply = JSON.parse(output.Payload?.transformToString() ?? "") as GatewayReply;
    if ("status" in reply) return reply;
    const { code, maybeSent } = reply.failure;
    const fix = "address" in request && request.address ? "" : " Check that ollamaHost is up and admits the gateway.";
    throw new TransientModelError(`The gateway got no answer from Ollama (${code}).${fix}`, {
      maybeBilled: chatting && maybeSent,
    });
  };
}
