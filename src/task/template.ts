/** A variable's name has no JSON or template syntax, so `{{"a":1}}` and `{{#if x}}` stay plain text. */
const VARIABLE = /\{\{[ \t]*([\p{L}\p{N}_][^{}":,|=\n]*)\}\}/gu;

/** The names of a template's `{{variables}}`, each once, in order of first use. */
export function variablesOf(template: string): string[] {
  return [...new Set(Array.from(template.matchAll(VARIABLE), ([, name = ""]) => name.trim()))];
}

/** Fills the variables in one pass, so a value is never read as a template. A variable with no value is kept. */
export function fillVariables(template: string, values: Readonly<Record<string, string>>): string {
  return template.replace(VARIABLE, (match, rawName: string) => {
    const name = rawName.trim();
    return Object.hasOwn(values, name) ? (values[name] ?? match) : match;
  });
}
