/**
 * Stores every reply, because real models are slow. Each request is sent once, whichever optimizer or seed makes it,
 * and an interrupted benchmark resumes from the stored replies.
 */
import type { Reply } from "../../src/models/model.ts";
import type { Models } from "../../src/models/port.ts";
import { requestKey } from "../../src/models/request-key.ts";
import type { Files } from "../../src/store/ports.ts";

export function withReplyFiles(models: Models, files: Files): Models {
  const pending = new Map<string, Promise<Reply>>();
  return {
    preflight: models.preflight,
    send(request, options) {
      const pathOn = (server = "any") => `replies/${server}/${requestKey(request)}.json`;
      const path = pathOn(models.serverOf?.(request.spec));
      // Claude's replies were once stored with no server.
      const isClaude = ["anthropic", "bedrock"].includes(request.spec.provider);
      async function readOrSend(): Promise<Reply> {
        const stored = (await files.read(path)) ?? (isClaude ? await files.read(pathOn()) : undefined);
        if (stored !== undefined) return JSON.parse(stored).reply;
        const reply = await models.send(request, options);
        await files.write(path, JSON.stringify({ system: request.system, messages: request.messages, reply }));
        return reply;
      }
      const reply = pending.get(path) ?? readOrSend().finally(() => pending.delete(path));
      pending.set(path, reply);
      return reply;
    },
  };
}
