/** Times the built command: `--help`, and `check` on 100,000 rows in each format. Run `npm run build` first. */
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { median, range } from "es-toolkit";
import { seededRandom } from "../src/base/random.ts";

const ROWS = 100_000;
const WORDS =
  "my order card was has not never arrived charged twice refund please help invoice login again today".split(" ");
const REPORT_MEMORY = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

function measure(label: string, args: string[], runs: number): void {
  const results = range(runs).map(() => {
    const startMs = performance.now();
    const { status, stderr } = spawnSync(process.execPath, ["--import", REPORT_MEMORY, "dist/cli/main.js", ...args], {
      encoding: "utf8",
      env: { ...process.env, ESPO_HOME: join(folder, "home") },
    });
    if (status !== 0) throw new Error(`espo ${args.join(" ")} failed:\n${stderr}`);
    return {
      seconds: (performance.now() - startMs) / 1000,
      megabytes: Number(stderr.trim().split("\n").at(-1)) / 1024,
    };
  });
  const seconds = median(results.map((result) => result.seconds)).toFixed(2);
  console.log(
    `${label}: ${seconds} s (median of ${runs}), ${Math.round(Math.max(...results.map((result) => result.megabytes)))} MB`,
  );
}

const random = seededRandom("limits");
const rows = range(ROWS).map((id) => ({
  id,
  text: `Ticket ${id}: ${range(30)
    .map(() => WORDS[Math.floor(random() * WORDS.length)])
    .join(" ")}`,
  answer: `queue-${id % 12}`,
}));
const FILES = {
  "rows.csv": ["id,text,answer", ...rows.map(({ id, text, answer }) => `${id},"${text}",${answer}`)].join("\n"),
  "rows.jsonl": rows.map((row) => JSON.stringify(row)).join("\n"),
  "rows.json": JSON.stringify(rows),
};

const folder = mkdtempSync(join(tmpdir(), "espo-bench-"));
try {
  console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0]?.model}`);
  measure("espo --help", ["--help"], 9);
  writeFileSync(join(folder, "prompt.md"), "Route the ticket.");
  for (const [name, text] of Object.entries(FILES)) {
    const models = "student: anthropic/claude-haiku-5-5\nreflection: anthropic/claude-sonnet-5-6";
    writeFileSync(join(folder, "espo.yaml"), `prompt: prompt.md\ndata: ${name}\n${models}\n`);
    writeFileSync(join(folder, name), text);
    measure(`espo check, ${name} (${Math.round(statSync(join(folder, name)).size / 1e6)} MB)`, ["check", folder], 3);
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
