import { existsSync, readdirSync, readFileSync } from "node:fs";
import { globSync } from "tinyglobby";
import { describe, expect, test } from "vitest";
import { LAYERS, layoutFaults } from "./support/layout.ts";

const sources = Object.fromEntries(
  globSync(`{${LAYERS.map((layer) => layer.split("/")[0]).join(",")}}/**/*.ts`).map((file) => [
    file,
    readFileSync(file, "utf8"),
  ]),
);

const foldersIn = (path) =>
  readdirSync(path, { withFileTypes: true }).flatMap((entry) => (entry.isDirectory() ? [entry.name] : []));

test("imports run one way", () => {
  expect(Object.keys(sources)).toContain("src/calls/pay.ts");
  expect(layoutFaults(sources)).toEqual([]);
});

describe("the check finds", () => {
  const faultsWith = (file, line) => layoutFaults({ ...sources, [file]: `${line}\n${sources[file] ?? ""}` });

  test.each([
    ['import { runState } from "../states/index.ts";'],
    ['import type { StateEvent } from "../states/index.ts";'],
    ['import {\n  runState,\n} from "../states/index.ts";'],
    ['import "../states/index.ts";'],
    ['export { runState } from "../states/index.ts";'],
    ['const later = () => import("../states/index.ts");'],
  ])("an import of a later folder: %s", (line) => {
    expect(faultsWith("src/base/new.ts", line)).toEqual([
      { rule: "order", files: ["src/base/new.ts", "src/states/index.ts"] },
    ]);
  });

  test("a circle of files within one folder", () => {
    expect(faultsWith("src/calls/call.ts", 'import type { CallModel } from "./caller.ts";')).toContainEqual({
      rule: "circle",
      files: expect.arrayContaining(["src/calls/call.ts", "src/calls/caller.ts"]),
    });
  });

  test("a circle of subfolders, where no file is in a circle", () => {
    const faults = layoutFaults({
      "src/models/a/one.ts": 'import "../b/two.ts";',
      "src/models/a/two.ts": "",
      "src/models/b/one.ts": 'import "../a/two.ts";',
      "src/models/b/two.ts": "",
    });
    expect(faults).toEqual([{ rule: "circle", files: ["src/models/a", "src/models/b"] }]);
  });

  test.each([
    ["src/optimizers/gepa/new.ts", "../espo/racing.ts"],
    ["src/states/new.ts", "../optimizers/espo/racing.ts"],
  ])("an optimizer's file imported by %s", (file, path) => {
    expect(faultsWith(file, `import "${path}";`)).toEqual([
      { rule: "optimizer", files: [file, "src/optimizers/espo/racing.ts"] },
    ]);
  });

  test("a folder that has no place in the order", () => {
    expect(faultsWith("src/new/new.ts", "")).toEqual([{ rule: "unlisted", files: ["src/new/new.ts"] }]);
  });
});

test("each folder of tests mirrors a folder of the source", () => {
  const tested = foldersIn("test").filter((name) => !["fixtures", "integration", "support"].includes(name));
  expect(tested.filter((name) => !existsSync(`src/${name}`) && !existsSync(name))).toEqual([]);
});

test("the architecture page lists the folders in their order", () => {
  const listed = [...readFileSync("docs/architecture.md", "utf8").matchAll(/^\| `([a-z/-]+)\/` \|/gm)];
  expect(listed.map(([, folder]) => folder)).toEqual(LAYERS);
});
