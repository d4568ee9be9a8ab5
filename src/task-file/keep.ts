/** Turns the task file's `keep` into passages of the prompts. */
import { escapeRegExp, uniq } from "es-toolkit";
import type { Problem } from "../base/errors.ts";
import { didYouMean, listOf, quoteInput } from "../task/problems.ts";
import type { PromptFile } from "./prompt-file.ts";
import { headedSections, headingKey, taggedSections, tagKey } from "./sections.ts";
import type { TaskSettings } from "./settings.ts";

type Found = string[] | Pick<Problem, "cause" | "fix">;

const filesOf = (prompts: readonly PromptFile[]): string => prompts.map(({ file }) => file).join(" or ");

/** Returns the passage as it appears in the prompts, where its line breaks may differ from the YAML's. */
function findPassage(prompts: readonly PromptFile[], passage: string): Found {
  const words = passage.split(/\s+/).map((word) => {
    const forms = new Set([word, word.normalize("NFC"), word.normalize("NFD")]);
    return `(?:${[...forms].map(escapeRegExp).join("|")})`;
  });
  const found = prompts.flatMap(({ text }) =>
    text.includes(passage) ? passage : (new RegExp(words.join("\\s+")).exec(text)?.[0] ?? []),
  );
  if (found.length > 0) return found;
  const cause = `The passage ${quoteInput(passage)} is not in ${filesOf(prompts)}.`;
  return { cause, fix: "Copy it from the prompt word for word." };
}

const SECTION_KINDS = {
  tag: { sectionsIn: taggedSections, keyOf: tagKey, form: "A section needs both <name> and </name>." },
  heading: {
    sectionsIn: headedSections,
    keyOf: headingKey,
    form: "A heading starts with #, is underlined or is bold, and is outside any code fence.",
  },
};

function findSections(prompts: readonly PromptFile[], kind: keyof typeof SECTION_KINDS, name: string): Found {
  const { sectionsIn, keyOf, form } = SECTION_KINDS[kind];
  const all = prompts.map(({ text }) => ({ text, sections: sectionsIn(text) }));
  const found = all.flatMap(({ text, sections }) => {
    const named = sections.filter((section) => keyOf(section.name) === keyOf(name));
    return named
      .filter(({ start, end }) => !named.some((outer) => outer.start < start && end <= outer.end))
      .map(({ start, end }) => text.slice(start, end).trim());
  });
  if (found.length > 0) return found;
  const names = uniq(all.flatMap(({ sections }) => sections.map((section) => section.name)));
  const known = names.length > 0 ? `Use one of ${listOf(names.map(quoteInput), 10)}, or give` : "Give";
  return {
    cause: `No section of ${filesOf(prompts)} has the ${kind} ${quoteInput(name)}.`,
    fix: didYouMean(name, names).trim() || `${form} ${known} the passage itself.`,
  };
}

export function keptPassages(
  prompts: readonly PromptFile[],
  { values, locationOf }: TaskSettings,
  problems: Problem[],
): string[] {
  return [values.keep ?? []].flat().flatMap((entry, index) => {
    const found =
      typeof entry === "string"
        ? findPassage(prompts, entry.trim())
        : "tag" in entry
          ? findSections(prompts, "tag", entry.tag)
          : findSections(prompts, "heading", entry.heading);
    if (Array.isArray(found)) return uniq(found);
    problems.push({ ...locationOf("keep", index), ...found });
    return [];
  });
}
