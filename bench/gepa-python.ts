import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { once } from "es-toolkit";

/** Returns the path of a Python interpreter that has the gepa package. The first call installs gepa if needed. */
export const gepaPython = once(async () => {
  await promisify(execFile)(fileURLToPath(new URL("../.ci/install-gepa", import.meta.url)));
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "espo-ci/gepa/bin/python");
});
