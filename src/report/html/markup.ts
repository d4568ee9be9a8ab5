/** The one way that text enters the page. Whatever a template is given is escaped, unless a template made it. */
import { escape as escapeHtml } from "es-toolkit";
import { visible } from "../visible.ts";

class Markup {
  readonly #source: string;

  constructor(source: string) {
    this.#source = source;
  }

  toString(): string {
    return this.#source;
  }
}

export type { Markup };
export type Content = Markup | string | number | false | null | undefined | readonly Content[];

function write(content: Content): string {
  if (content instanceof Markup) return content.toString();
  if (Array.isArray(content)) return content.map(write).join("");
  return content === false || content === null || content === undefined ? "" : escapeHtml(visible(String(content)));
}

/** Attributes must be in quotes. Line breaks in the template are for its reader, and each becomes one space. */
export function html(literals: TemplateStringsArray, ...contents: Content[]): Markup {
  return new Markup(literals.map((literal, at) => literal.replace(/\n\s*/g, " ") + write(contents[at])).join(""));
}
