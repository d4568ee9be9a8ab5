/** Runs a wide Map outside the test runner, and prints how much memory it kept for each item. */
import { getEventListeners } from "node:events";
import { range } from "es-toolkit";
import { distributedMap, run } from "./definitions.ts";

const { signal } = new AbortController();
const heapBytes = [];
let invocations = 0;

function Work(state: unknown) {
  if ([2000, 19_000].includes(++invocations)) {
    globalThis.gc();
    heapBytes.push(process.memoryUsage().heapUsed);
  }
  return state;
}

const readItems = async () => range(20_000).map((shard) => ({ shard }));
await run({ Each: distributedMap({ MaxConcurrency: 50 }) }, { key: "k" }, { Work }, { readItems, signal });
const keptBytesPerItem = (heapBytes[1] - heapBytes[0]) / 17_000;
console.log(JSON.stringify({ invocations, keptBytesPerItem, listeners: getEventListeners(signal, "abort").length }));
