/** A name holds no JSON or template-language syntax, so `{{"a":1}}` and `{{#if x}}` are plain text. */
const VARIABLE = /\{\{[ \t]*([\p{L}\p{N}_][^{}":,|=\n]*)\}\}/gu;

/** The names of a template's `{{variables}}`, each once, in order of first use. */
export function variablesOf(template: string): string[] {
  return [...new Set(Array.from(template.matchAll(VARIABLE), ([, name = ""]) => name.trim()))];
}

/** One pass, so that a value is never read as a template. A variable with no value stays as written. */
export function fill(template: string, values: Readonly<Record<string, string>>): string {
  return template.replace(VARIABLE, (written, padded: string) => {
    const name = padded.trim();
    return Object.hasOwn(values, name) ? (values[name] ?? written) : written;
  });
}
