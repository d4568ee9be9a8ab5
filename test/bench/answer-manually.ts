import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { requestPath, storeReply, waitingRequests } from "../../cli/manual/requests.ts";
import { openLaptopStores } from "../../src/store/laptop.ts";

/** Answers the `manual/` requests in a search's home until the search ends. Returns the number of replies. */
export async function answerManually(home: string, reply: (text: string, schema) => string): Promise<number> {
  const stores = openLaptopStores(home);
  let answered = 0;
  while (!existsSync(join(home, "ended"))) {
    for (const request of await waitingRequests(stores)) {
      const text = await stores.files.read(requestPath(request));
      if (await storeReply(stores, request, reply(text, request.schema), Date.now())) answered++;
    }
    await delay(50);
  }
  stores.close();
  return answered;
}
