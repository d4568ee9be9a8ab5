/** All text enters the page through `html`, which escapes every value except markup that `html` itself produced. */
import { escape as escapeHtml } from "es-toolkit";
import { showControlCharacters } from "../control-characters.ts";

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

function render(content: Content): string {
  if (content instanceof Markup) return content.toString();
  if (Array.isArray(content)) return content.map(render).join("");
  return content === false || content === null || content === undefined
    ? ""
    : escapeHtml(showControlCharacters(String(content)));
}

/** Attribute values must be quoted. Each line break in the template, with its indentation, becomes one space. */
export function html(literals: TemplateStringsArray, ...contents: Content[]): Markup {
  return new Markup(
    literals.map((literal, index) => literal.replace(/\n\s*/g, " ") + render(contents[index])).join(""),
  );
}
