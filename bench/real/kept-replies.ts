/** Real models are slow, so a request is sent once, whichever side or seed makes it. A stopped benchmark resumes from these. */
import type { Reply } from "../../src/models/model.ts";
import type { Models } from "../../src/models/port.ts";
import { requestKey } from "../../src/models/request-key.ts";
import type { Files } from "../../src/store/ports.ts";

export function keepingReplies(models: Models, files: Files): Models {
  const pending = new Map<string, Promise<Reply>>();
  return {
    preflight: models.preflight,
    send(request, options) {
      const path = `replies/${models.serverOf?.(request.spec) ?? "any"}/${requestKey(request)}.json`;
      async function readOrAsk(): Promise<Reply> {
        const kept = await files.read(path);
        if (kept !== undefined) return JSON.parse(kept).reply;
        const reply = await models.send(request, options);
        await files.write(path, JSON.stringify({ system: request.system, messages: request.messages, reply }));
        return reply;
      }
      const reply = pending.get(path) ?? readOrAsk().finally(() => pending.delete(path));
      pending.set(path, reply);
      return reply;
    },
  };
}
