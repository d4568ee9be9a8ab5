import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import pLimit from "p-limit";
import { EnvHttpProxyAgent, fetch } from "undici";
import { z } from "zod";
import { InputError, RunError } from "../../src/base/errors.ts";
import { hasCode } from "../../src/store/home.ts";
import type { Read } from "./sets.ts";

export const UPSTREAM = "https://raw.githubusercontent.com";
const AT_ONCE = 4;
const SILENCE_MS = 120_000;

async function download(url: string, signal: AbortSignal): Promise<string> {
  const dispatcher = new EnvHttpProxyAgent({ headersTimeout: SILENCE_MS, bodyTimeout: SILENCE_MS });
  try {
    const response = await fetch(url, {
      dispatcher,
      signal,
    });
    if (!response.ok) throw new Error(`status ${response.status}`);
    return await response.text();
  } catch (error) {
    signal.throwIfAborted();
    const { message, cause } = error as Error;
    throw new RunError(
      `Cannot download ${url} (${cause instanceof Error ? cause.message : message}). Try again, or use --mirror.`,
    );
  } finally {
    await dispatcher.destroy();
  }
}

function converted<T>(text: string, convert: (text: string) => T, file: string, fix: string): T {
  try {
    return convert(text);
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    const fault = issue ? `${issue.path.join(".")}: ${issue.message}` : (error as Error).message;
    throw new InputError([{ file, cause: `This is not in the data set's format (${fault}).`, fix }]);
  }
}

/** A file is kept in `folder` once it has been converted, under the last two parts of its address. */
export function readerOf(base: string, folder: string, signal: AbortSignal): Read {
  const limit = pLimit(AT_ONCE);
  let failure: unknown;

  const read: Read = async (address, convert) => {
    const path = join(folder, ...address.split("/").slice(-2));
    const kept = await readFile(path, "utf8").catch((error) => {
      if (!hasCode(error, "ENOENT")) throw error;
    });
    if (kept !== undefined) return converted(kept, convert, path, "Delete it, and it is downloaded again.");

    const url = `${base.replace(/\/+$/, "")}/${address}`;
    const text = await download(url, signal);
    const rows = converted(text, convert, url, "Use --mirror.");
    await mkdir(dirname(path), { recursive: true });
    await writeFile(`${path}.part`, text);
    await rename(`${path}.part`, path);
    return rows;
  };
  // After one failure, the files that wait their turn are not asked for.
  return (address, convert) =>
    limit(async () => {
      if (failure) throw failure;
      return read(address, convert).catch((error) => {
        failure = error;
        throw error;
      });
    });
}
