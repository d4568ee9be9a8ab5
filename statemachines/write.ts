/** `npm run asl`: regenerates the checked-in ASL files. */
import { writeFileSync } from "node:fs";
import { synthesize } from "./synthesize.ts";

for (const [file, definition] of Object.entries(synthesize())) {
  writeFileSync(new URL(file, import.meta.url), `${JSON.stringify(definition, null, 2)}\n`);
}
