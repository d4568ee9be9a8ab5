import { expect, test } from "vitest";
import { loadTask } from "../../src/task-file/load-task.ts";
import { csv, folderOf, load, problemsOf, tickets } from "./folders.ts";

const loadKeep = (keep, prompt) => load(`keep: ${keep}`, { "prompt.md": prompt });

/** The prompts mark what must be kept with ⟦ and ⟧. */
async function expectKept(keep, marked) {
  const expected = Array.from(marked.matchAll(/⟦(.*?)⟧/gs), ([, passage]) => passage);
  for (const lineEnd of ["\n", "\r\n"]) {
    const { task } = await loadKeep(keep, marked.replace(/[⟦⟧]/g, "").replaceAll("\n", lineEnd));
    expect(task.keep).toEqual(expected);
    expect(task.keep.filter((passage) => !task.prompt.includes(passage))).toEqual([]);
  }
}

test.each([
  ["on its own lines", "Route it.\n⟦<compliance>\nNo advice.\n</compliance>⟧\nBe brief."],
  ["with attributes, in capitals", 'Route it. ⟦<Compliance level="a>b" strict>No advice.</COMPLIANCE >⟧'],
  ["several times", "⟦<compliance>A</compliance>⟧ and ⟦<compliance>B</compliance>⟧"],
  ["inside itself", "⟦<compliance>\nA\n<compliance>B</compliance>\n</compliance>⟧"],
  ["mentioned before it opens", "Obey <compliance> and `<compliance>`.\n⟦<compliance>\nA\n</compliance>⟧"],
  ["mentioned inside it", "⟦<compliance>\nThe <compliance> rules come first.\n</compliance>⟧"],
  [
    "beside a longer tag and an empty one",
    "<compliance_notes>A</compliance_notes><compliance />⟦<compliance>B</compliance>⟧",
  ],
])("keeps a tag %s", (_name, prompt) => expectKept("[{ tag: compliance }]", prompt));

test.each([
  ["with its subsections", "# Bot\n⟦## Escalation\nCall us.\n### Nights\nPage us.⟧\n\n## Format\nOne word."],
  ["up to a higher heading", "⟦### escalation ###\nCall us.⟧\n# Format"],
  ["up to the end", "Route it.\n\n  ⟦## 3. ⚠️ **ESCALATION:**\n  Call us.⟧\n"],
  ["that is underlined", "Bot\n===\n\n⟦Escalation\n----------\nCall us.\n---\nPage us.⟧\n\nFormat\n---\nOne word."],
  ["in bold", "⟦**Escalation**\nCall us.\n**Note:** at any hour.\n**Never** wait.⟧\n\n__Format:__\nOne word."],
  ["in bold, that opens a paragraph", "⟦**Escalation:** Call us.⟧\n**Format:** One word."],
  ["in bold, past a bold sentence", "⟦**Escalation**\n**Never wait.**\nCall us.⟧\n\n**Format**\nOne word."],
  ["past bold lines", "⟦## Escalation\n**At night**\nPage us.\n#urgent is a tag.⟧\n## Format"],
  ["past a code fence", "```\n## Escalation\n```\n⟦## Escalation\n~~~sh\n# page us\n```\n~~~\nThen wait.⟧\n## Format"],
  ["up to the end of the tag around it", "<rules>\n⟦## Escalation\nCall us.⟧\n</rules>\nOne word."],
  ["up to the tag that holds the next one", "⟦## Escalation\n<a>Call us.</a>⟧\n<format>\n## Format\n</format>"],
  ["several times", "⟦## Escalation\nA⟧\n## Escalation notes\n⟦## Escalation\nB⟧"],
])("keeps a heading %s", (_name, prompt) => expectKept("[{ heading: Escalation }]", prompt));

test.each([
  ['{ tag: "<a>" }', "⟦<a>A</a>⟧"],
  ['{ heading: "## Эскалация" }', "⟦## ЭСКАЛАЦИЯ\nA⟧"],
  ["{ heading: 2.10 }", "## 2.1\nA\n⟦## 2.10\nB⟧"],
  ["[Be kind., { tag: a }, { heading: B }]", "⟦Be kind.⟧\n⟦<a>A</a>⟧\n⟦# B\nC⟧"],
])("reads keep: %s", expectKept);

test.each([
  ["{ tag: complaince }", /espo.yaml:1.*No section of prompt.md has the tag "complaince".*Did you mean "compliance"/],
  ["{ tag: open }", /needs both <name> and <\/name>. Use one of "compliance"/],
  ["{ heading: Code }", /has the heading "Code".*outside any code fence. Use one of "Escalation"/],
  ["[{ headng: Escalation }]", /Did you mean "heading"/],
  ["[{ tag: compliance, heading: Escalation }]", /Unknown key/],
  ['[{ tag: "" }]', /not empty/],
])("keep: %s is an error that says what to do", async (keep, message) => {
  const prompt = "<compliance>A</compliance>\n<open>\n# Escalation\n```\n# Code\n```";
  expect(await problemsOf(loadKeep(keep, prompt))).toEqual([expect.stringMatching(message)]);
});

test("in a program, a section is kept in each step that has it, and ends with its step", async () => {
  const steps = "steps: [{ name: a, prompt: a.md }, { name: b, prompt: b.md }, { name: c, prompt: c.md }]";
  const { task } = await loadTask(
    folderOf({
      "espo.yaml": `${steps}\nkeep: { heading: Rules }\ndata: rows.csv\nstudent: ollama/gemma3`,
      "a.md": "# Rules\nA",
      "b.md": "Sum it up.",
      "c.md": "# Rules\nC",
      "rows.csv": csv(tickets(30)),
    }),
  );
  expect(task.keep).toEqual(["# Rules\nA", "# Rules\nC"]);
});
