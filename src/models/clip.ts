import { estimateTokens } from "./cost.ts";

/** Shortens a text by removing its middle. The end is kept because an answer or a question often comes last. */
export function clipToTokens(text: string, maxTokens: number): string {
  const tokens = estimateTokens(text);
  if (tokens <= maxTokens) return text;
  const characters = [...text];
  const half = Math.max(1, Math.floor((characters.length * maxTokens) / tokens / 2));
  const omitted = `\n[... ${characters.length - 2 * half} characters left out ...]\n`;
  return characters.slice(0, half).join("") + omitted + characters.slice(-half).join("");
}
