/** The recording holds one real run's replies, by request key, so that the example can run without a model. */
import { readFile, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import type { LaptopOptions } from "../cli/laptop.ts";
import { RunError } from "../src/base/errors.ts";
import type { Reply } from "../src/models/model.ts";
import type { Models } from "../src/models/port.ts";
import { requestKey } from "../src/models/request-key.ts";
import { runState } from "../src/states/index.ts";

export const EXAMPLE = fileURLToPath(new URL("support-routing", import.meta.url));
const RECORDING = new URL("support-routing.replies.jsonl", import.meta.url);

/** Drops the latencies, which would say only how busy the recording machine was. */
export async function writeRecording(replies: Iterable<[key: string, reply: Reply]>): Promise<void> {
  await writeFile(
    RECORDING,
    [...replies].map(([key, reply]) => `${JSON.stringify([key, { ...reply, latencyMs: 0 }])}\n`).join(""),
  );
}

/** Returns the options that make a run answer from the recording, and fail on any request that was not recorded. */
export async function replayOptions(): Promise<Pick<LaptopOptions, "models" | "invokeState">> {
  const lines = (await readFile(RECORDING, "utf8")).trim().split("\n");
  const replies = new Map<string, Reply>(lines.map((line) => JSON.parse(line)));
  const models: Models = {
    preflight: async () => [],
    async send(request) {
      const reply = replies.get(requestKey(request));
      if (reply) return reply;
      throw new RunError(
        "The recording has no reply to this request, so the example or espo's prompts have changed since it was made. " +
          "To optimize your version, use real models, as in docs/tutorial.md.",
      );
    },
  };
  // The laptop's own models would wait for someone to answer each `manual/` request.
  return { models, invokeState: (event, ports) => runState(event, { ...ports, models }) };
}
