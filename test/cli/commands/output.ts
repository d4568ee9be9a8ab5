import { vi } from "vitest";

/** Runs a command, and returns its exit code and what it printed. */
export async function captured(command) {
  const text = { stdout: "", stderr: "" };
  const spies = (["stdout", "stderr"] as const).map((name) =>
    vi.spyOn(process[name], "write").mockImplementation((chunk) => {
      text[name] += chunk;
      return true;
    }),
  );
  try {
    const code = await command();
    return { ...text, code, json: () => JSON.parse(text.stdout) };
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}
