import { range } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { seededRandom } from "../../src/base/random.ts";
import { applyEdits } from "../../src/reflection/edits.ts";
import { passagesNotIn, passagesOf, wordCount } from "../../src/reflection/passages.ts";
import { editsTo, isLongPrompt } from "../../src/reflection/reply-forms.ts";

const TAIL = `\n\n${range(30)
  .map((line) => `Policy line ${line}.`)
  .join("\n")}`;
const HEAD = "# Queues\n  - red: apples\n  - green: boats\n  - blue: coats";
const PROMPT = HEAD + TAIL;
const edit = (action, first, last = first, text = "") => ({ action, first, last, text });
const textsOf = (prompt) => passagesOf(prompt).map(({ text }) => text);

describe("passages", () => {
  test("are lines, without their indentation or line ends", () => {
    expect(textsOf("# Role\r\n\r\n  - One. Two.\r\n")).toEqual(["# Role", "- One. Two."]);
  });

  test.each([
    ["English", "A sentence that is long enough to count.", " "],
    ["Chinese", "这是一个足够长的句子，用来测试分句是否正确，而且它没有空格。", ""],
  ])("are sentences in a long line of %s", (_, sentence, space) => {
    expect(textsOf(new Array(10).fill(sentence).join(space))).toEqual(new Array(10).fill(sentence));
  });

  test("are parts of a long line that marks no sentence", () => {
    const line = "กรุณาตอบด้วยชื่อทีมเท่านั้น ".repeat(60).trim();
    expect(textsOf(line)).toHaveLength(3);
    expect(textsOf(line).join(" ")).toBe(line);
  });

  test("that another prompt lacks are found", () => {
    expect(passagesNotIn("One.\nTwo.", "Two.\nThree.")).toEqual(["Three."]);
  });
});

test("a prompt is long above 400 words, in any script", () => {
  expect(wordCount("Route it, please: {{text}}")).toBe(4);
  expect([400, 401].map((words) => isLongPrompt("word ".repeat(words)))).toEqual([false, true]);
  expect(isLongPrompt("客户询问银行账户问题。".repeat(120))).toBe(true);
});

test("the request numbers each passage where it stands", () => {
  expect(editsTo(HEAD).show(HEAD)).toBe("[1] # Queues\n  [2] - red: apples\n  [3] - green: boats\n  [4] - blue: coats");
});

test.each([
  ["replaces a line", [edit("replace", 3, 3, " - green: ships\n")], HEAD.replace("boats", "ships")],
  ["replaces several lines", [edit("replace", 2, 4, "- any: all")], "# Queues\n  - any: all"],
  ["deletes a line with its indentation", [edit("delete", 3)], "# Queues\n  - red: apples\n  - blue: coats"],
  ["deletes a line that is replaced by nothing", [edit("replace", 1)], HEAD.slice("# Queues\n".length)],
  ["inserts a line at the same indentation", [edit("insert", 4, 4, "- pink: hats")], `${HEAD}\n  - pink: hats`],
  ["inserts lines with their own indentation", [edit("insert", 4, 4, "    - a\n    - b")], `${HEAD}\n    - a\n    - b`],
  ["inserts at the top", [edit("insert", 0, 0, "Hello.")], `Hello.\n${HEAD}`],
  ["loses a repeated passage number", [edit("replace", 1, 1, "[1] # Teams")], HEAD.replace("Queues", "Teams")],
  ["keeps a dollar sign as text", [edit("replace", 1, 1, "$& $1")], HEAD.replace("# Queues", () => "$& $1")],
  [
    "numbers passages as they were before any edit",
    [edit("replace", 4, 4, "- blue: hats"), edit("insert", 1, 1, "Pick one."), edit("delete", 2)],
    "# Queues\nPick one.\n  - green: boats\n  - blue: hats",
  ],
  [
    "inserts after a line that is deleted",
    [edit("delete", 3), edit("insert", 3, 3, "- pink: hats")],
    HEAD.replace("green: boats", "pink: hats"),
  ],
])("an edit %s", (_, edits, head) => {
  expect(applyEdits(PROMPT, edits)).toEqual({ prompt: head + TAIL });
});

test("an edit inside a long line keeps the spaces between its sentences", () => {
  const sentences = range(20).map((number) => `This is sentence ${number + 1}.`);
  const { prompt } = applyEdits(sentences.join(" "), [edit("delete", 2), edit("insert", 3, 3, "New one.")]);
  expect(prompt).toBe([sentences[0], sentences[2], "New one.", ...sentences.slice(3)].join(" "));
});

test.each([
  ["names passage 0", [edit("delete", 0)], "malformed", "1 to 34"],
  ["names a passage past the end", [edit("delete", 34, 35)], "malformed", "1 to 34"],
  ["names passages backwards", [edit("delete", 3, 2)], "malformed", "3 to 2"],
  ["changes one passage twice", [edit("delete", 2, 4), edit("replace", 3, 3, "x")], "malformed", "passage 3"],
  ["has too many edits", range(13).map((index) => edit("insert", index + 1, index + 1, "x")), "malformed", "13"],
  ["writes too much", [edit("replace", 1, 1, "x".repeat(1001))], "longer", "1001"],
  ["removes too much", [edit("delete", 1, 30)], "malformed", "deleted"],
])("a proposal is rejected if it %s", (_, edits, kind, detail) => {
  expect(applyEdits(PROMPT, edits)).toEqual({ kind, reason: expect.stringContaining(detail) });
});

test("every passage that no edit changes stays whole, on its own line and in order", () => {
  const random = seededRandom("edits");
  const passages = textsOf(PROMPT);
  for (const _ of range(300)) {
    const numbers = range(1, passages.length + 1).filter(() => random() < 0.1);
    const actions = numbers.map(() => ["replace", "delete", "insert"][Math.floor(random() * 3)]);
    const edits = numbers.map((number, index) => edit(actions[index], number, number, `New ${number}.`));
    const expected = passages.flatMap((text, index) => {
      const added = `New ${index + 1}.`;
      return { replace: [added], delete: [], insert: [text, added] }[actions[numbers.indexOf(index + 1)]] ?? [text];
    });
    expect(textsOf(applyEdits(PROMPT, edits).prompt)).toEqual(expected);
  }
});
