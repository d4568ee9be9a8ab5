import type { Conversation } from "./model.ts";

const MAX_CHARACTERS = 300;
/** Shorter stretches are shared by any two sentences. */
const STRETCH = 12;

export const textsOf = ({ system = "", messages }: Conversation): string[] => [
  system,
  ...messages.map(({ content }) => content),
];

/** A provider's own words for an error message, as one safe line, less anything that echoes a key or the request. */
export function quoteProvider(said: unknown, secrets: string[]): string {
  if (typeof said !== "string" || said.trim() === "") return "";
  const forms = secrets.flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]);
  const line = said.slice(0, MAX_CHARACTERS + STRETCH);
  const shown = line.split("");
  for (const form of forms.filter(({ length }) => length > 3)) {
    const size = Math.min(STRETCH, form.length);
    for (let at = 0; at + size <= line.length; at++) {
      if (form.includes(line.slice(at, at + size))) shown.fill("\0", at, at + size);
    }
  }
  const safe = shown
    .slice(0, MAX_CHARACTERS)
    .join("")
    .replace(/\0+/g, "…")
    .replace(/[\p{C}\s]+/gu, " ");
  return ` It said: "${safe.trim()}"`;
}
