import { existsSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";

const MANUAL = globSync("docs/*.md");

const proseOf = (page) => readFileSync(page, "utf8").replace(/^```.*?^```/gms, "");

const linksIn = (page) =>
  [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].map(([, path, anchor]) => ({
    target: path ? posix.join(posix.dirname(page), path) : page,
    anchor,
  }));

const anchorsIn = (page) =>
  [...proseOf(page).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test.each(["README.md", "CHANGELOG.md", ...MANUAL])("every link in %s leads to a file, and to its heading", (page) => {
  const isBroken = ({ target, anchor }) => !existsSync(target) || (anchor && !anchorsIn(target).includes(anchor));
  expect(linksIn(page).filter(isBroken)).toEqual([]);
});

test("the README links to every page of the manual", () => {
  expect(linksIn("README.md").map(({ target }) => target)).toEqual(expect.arrayContaining(MANUAL));
});
