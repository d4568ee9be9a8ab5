import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { Code } from "aws-cdk-lib/aws-lambda";
import { memoize, once } from "es-toolkit";
import { buildSync } from "esbuild";

const tempFolder = once(() => {
  const folder = mkdtempSync(join(tmpdir(), "espo-bundles-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
});

/** Bundles a file of lambdas/. The AWS SDK is included, so that Lambda runs the versions that were tested. */
const bundle = memoize((file: string): string => {
  const folder = join(tempFolder(), file);
  buildSync({
    // The entry point is TypeScript in a checkout, and JavaScript in the published package.
    entryPoints: [fileURLToPath(new URL(`../lambdas/${file}${extname(import.meta.url)}`, import.meta.url))],
    outfile: join(folder, "index.mjs"),
    bundle: true,
    platform: "node",
    target: "node24",
    format: "esm",
    mainFields: ["module", "main"],
    minify: true,
    keepNames: true,
    logLevel: "error",
    // Some dependencies are CommonJS, and need `require` to load Node's built-in modules.
    banner: {
      js: 'import { createRequire as espoRequire } from "node:module"; const require = espoRequire(import.meta.url);',
    },
  });
  return folder;
});

export const handlerCode = (file: string): Code => Code.fromAsset(bundle(file));
