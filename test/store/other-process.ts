/** A second espo process for the laptop tests: `other-process.ts JOB HOME`. It waits for a line before it starts. */
import { once } from "node:events";
import { writeSync } from "node:fs";
import { openLaptopStores } from "../../src/store/laptop.ts";
import { acquireLaptopLock } from "../../src/store/lock.ts";
import { updateRecord } from "../../src/store/update.ts";

const [job, home] = process.argv.slice(2);
const say = (line: unknown) => writeSync(1, `${line}\n`);

say("ready");
await once(process.stdin, "data");

if (job === "lock") {
  await acquireLaptopLock(home, "task");
  globalThis.gc();
  say("locked");
} else if (job === "count") {
  const { records, close } = openLaptopStores(home);
  for (let n = 0; n < 200; n++) {
    await records.add({ partition: "p", sort: "added" }, { n: 1 });
    await updateRecord<number>(records, { partition: "p", sort: "updated" }, (count = 0) => count + 1);
  }
  close();
  process.stdin.destroy();
} else {
  const { records, files } = openLaptopStores(home);
  for (let n = 0; ; n++) {
    await records.put({ partition: "p", sort: `${n}` }, n);
    await files.write("latest.json", JSON.stringify({ n, padding: "x".repeat(100_000) }));
    say(n);
  }
}
