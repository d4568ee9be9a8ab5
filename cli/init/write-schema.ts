/** Regenerates espo.schema.json. Run it with `npm run schema`. */
import { writeFileSync } from "node:fs";
import { SCHEMA_FILE, taskFileSchemaText } from "../../src/task-file/json-schema.ts";

writeFileSync(new URL(`../../${SCHEMA_FILE}`, import.meta.url), taskFileSchemaText());
