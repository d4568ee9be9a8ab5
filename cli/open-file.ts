import { spawn } from "node:child_process";
import { pathToFileURL } from "node:url";

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: "open", win32: "explorer.exe" };

/**
 * Opens the file in the default browser, without a shell. Errors are ignored, because the caller prints the path too.
 */
export function openInBrowser(path: string): void {
  const opener = OPENERS[process.platform] ?? "xdg-open";
  spawn(opener, [pathToFileURL(path).href], { detached: true, stdio: "ignore" })
    .on("error", () => {})
    .unref();
}
