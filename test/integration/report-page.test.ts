import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { runOnLaptop } from "../../cli/laptop.ts";
import { EXAMPLE, replayOptions } from "../../examples/recording.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { ordersHarness } from "../report/orders-task.ts";
import { HOSTILE, hostileHarness, outputPath } from "../report/support.ts";
import { scratchFolder } from "../support/scripted-task.ts";

/** Each function returns the path of a finished run's report.html. */
const RUNS = {
  async "the recorded run of a real model"() {
    const home = scratchFolder();
    const { name, runId } = await runOnLaptop(await loadTask(EXAMPLE), { home, ...(await replayOptions()) });
    return join(home, "results", name, runId, "report.html");
  },
  async "a scripted run with hostile text"() {
    const harness = await hostileHarness();
    return outputPath(harness, await harness.run(), "report.html");
  },
  async "a scripted run with a long prompt and JSON answers"() {
    const harness = await ordersHarness();
    return outputPath(harness, await harness.run(), "report.html");
  },
};

const CHROMIUM_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

function findChromium() {
  const folders = process.env.PATH.split(delimiter);
  const paths = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  const path = paths.find(existsSync);
  if (!path) throw new Error("No chromium is on PATH. Run .ci/install-chromium.");
  return path;
}

let browser: Browser;
beforeAll(async () => {
  browser = await chromium.launch({ executablePath: findChromium(), args: CHROMIUM_FLAGS });
});
afterAll(() => browser?.close());

/** Opens the file with every <details> expanded, and records each log, error, dialog and request of the page. */
async function open(file) {
  const page = await browser.newPage({ offline: true });
  onTestFinished(() => page.close());
  const url = pathToFileURL(file).href;
  const incidents = [];
  page.on("console", (message) => incidents.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => incidents.push(`error: ${error.message}`));
  page.on("dialog", (dialog) => incidents.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => request.url() !== url && incidents.push(`request: ${request.url()}`));
  await page.goto(url);
  await page.locator("details").evaluateAll((elements) => elements.map((element) => element.setAttribute("open", "")));
  return { page, incidents };
}

const collisionsIn = (labels) => {
  const boxes = labels.map((label) => ({ ...label.getBoundingClientRect().toJSON(), name: label.textContent }));
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  return boxes.flatMap((a, index) =>
    boxes.slice(index + 1).flatMap((b) => (overlap(a, b) ? [`${a.name} / ${b.name}`] : [])),
  );
};

describe("report.html in Chromium", () => {
  test.each(Object.keys(RUNS))("of %s loads nothing, logs nothing and fits every screen", async (name) => {
    const file = await RUNS[name]();
    const { page, incidents } = await open(file);
    const { verdict } = JSON.parse(readFileSync(join(file, "../result.json"), "utf8"));
    expect(await page.locator("#verdict").textContent()).toBe(`Verdict: ${verdict}`);

    for (const width of [320, 375, 720, 1280]) {
      await page.setViewportSize({ width, height: 800 });
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
      expect(await page.locator("svg text:visible").evaluateAll(collisionsIn)).toEqual([]);
    }
    const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
    const light = await background();
    await page.emulateMedia({ colorScheme: "dark" });
    expect(await background()).not.toBe(light);
    expect(incidents).toEqual([]);
  });

  test("shows markup as text, selects the winner in one click, and has a policy that stops a script", async () => {
    const harness = await hostileHarness();
    const result = await harness.run();
    const { page, incidents } = await open(outputPath(harness, result, "report.html"));

    for (const selector of [".verdict", "#prompt", "#patterns", "#test-rows", "#candidates", "#refused", "#doubts"])
      expect(await page.locator(selector).innerText(), selector).toContain(HOSTILE);
    expect(await page.locator("img, script").count()).toBe(0);
    await page.locator("#prompt .whole").click();
    expect(await page.evaluate(() => String(getSelection()))).toBe(result.winner.prompt.replace("\u202e", "[U+202E]"));
    expect(incidents).toEqual([]);

    await expect(page.addScriptTag({ content: "document.title = 'ran'" })).rejects.toThrow(/Content Security Policy/);
  });

  test("folds a long prompt to one phone screen, opens a fold, and selects and prints the whole winner", async () => {
    const harness = await ordersHarness();
    const result = await harness.run();
    const { page } = await open(outputPath(harness, result, "report.html"));
    await page.reload();
    await page.setViewportSize({ width: 375, height: 700 });
    const [diff, winner] = [page.locator("#prompt .diff"), page.locator("#prompt .whole")];

    expect((await diff.boundingBox()).height).toBeLessThan(700);
    expect(await diff.innerText()).not.toContain("You read orders.");
    await diff.locator("summary").first().click();
    expect(await diff.innerText()).toContain("You read orders.");

    await page.getByText("The whole winner, to copy").click();
    await winner.click();
    expect(await page.evaluate(() => String(getSelection()))).toBe(result.winner.prompt);

    const isCut = () => winner.evaluate((box) => box.scrollHeight > box.clientHeight);
    expect(await isCut()).toBe(true);
    await page.emulateMedia({ media: "print" });
    expect(await isCut()).toBe(false);
    expect((await winner.boundingBox()).y).toBeGreaterThan((await diff.boundingBox()).y);
  });
});
