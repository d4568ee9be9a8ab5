import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { homedir, tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "espo-ci");
const WEIGHTS = join(CACHE, "SmolLM2-135M-Instruct");
const MODEL = "smollm2:135m-one-thread";
const FIX = "Run .ci/install-ollama, then run the tests again.";

/** Starts a real Ollama with a small real model. `model` is written as in a task file, with its provider. */
export async function startOllama() {
  const program = findOllama();
  if (!existsSync(join(WEIGHTS, "model.safetensors"))) throw new Error(`${WEIGHTS} holds no weights. ${FIX}`);
  const home = await mkdtemp(join(tmpdir(), "espo-ollama-"));
  const env = { OLLAMA_HOST: `127.0.0.1:${await freePort()}`, OLLAMA_NO_CLOUD: "1" };
  // Use a separate home and model folder, so that a developer's own Ollama is not changed.
  const serverEnv = { ...process.env, ...env, HOME: home, OLLAMA_MODELS: join(CACHE, "models"), OLLAMA_NOPRUNE: "1" };
  const server = spawn(program, ["serve"], { env: serverEnv, stdio: ["ignore", "ignore", "pipe"] });
  const closed = new Promise((resolve) => server.once("exit", resolve).once("error", resolve));
  const kill = () => server.kill();
  process.once("exit", kill);

  async function stop() {
    process.off("exit", kill);
    kill();
    await closed;
    await rm(home, { recursive: true, force: true });
  }

  try {
    await untilListening(server, env.OLLAMA_HOST);
    const ollama = (...args: string[]) => promisify(execFile)(program, args, { env: serverEnv });
    if (!(await ollama("list")).stdout.includes(MODEL)) {
      // Use one thread. On a busy machine, several threads spend most of their time waiting for each other.
      await writeFile(join(home, "Modelfile"), `FROM "${WEIGHTS}"\nPARAMETER num_thread 1\n`);
      await ollama("create", MODEL, "--file", join(home, "Modelfile"));
    }
  } catch (error) {
    await stop();
    throw error;
  }
  return { env, model: `ollama/${MODEL}`, stop };
}

function findOllama() {
  const folders = [...(process.env.PATH ?? "").split(delimiter), join(CACHE, "ollama", "bin")];
  const program = folders.map((folder) => join(folder, "ollama")).find((path) => existsSync(path));
  if (!program) throw new Error(`ollama is neither on PATH nor in ${CACHE}. ${FIX}`);
  return program;
}

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

async function untilListening(server: ChildProcess, host: string) {
  let log = "";
  server.stderr?.on("data", (chunk) => {
    log = `${log}${chunk}`.slice(-2000);
  });
  while (server.exitCode === null && server.signalCode === null) {
    const response = await fetch(`http://${host}/api/version`).catch(() => undefined);
    if (response?.ok) return;
    await sleep(100);
  }
  throw new Error(`Ollama ended before it was ready:\n${log}`);
}
