"""Runs gepa on one task, with every batch fully parallel, and prints measurements as JSON."""

import json
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from urllib.request import ProxyHandler, Request, build_opener

import gepa
from gepa.adapters.default_adapter.default_adapter import DefaultAdapter, EvaluationResult

folder, url = Path(sys.argv[1]), sys.argv[2]
max_calls, max_in_flight, seed = map(int, sys.argv[3:])
opener = build_opener(ProxyHandler({}))
pool = ThreadPoolExecutor(max_in_flight)


def call_model(text, system=None):
    body = {"system": system or "", "messages": [{"role": "user", "content": text}]}
    with opener.open(Request(f"{url}/v1/messages", json.dumps(body).encode())) as response:
        return json.load(response)["content"][0]["text"]


def call_model_in_parallel(conversations, **_options):
    return list(pool.map(lambda turns: call_model(turns[1]["content"], turns[0]["content"]), conversations))


def exact_match(row, reply):
    correct = reply == row["answer"]
    return EvaluationResult(float(correct), "Correct." if correct else f"Expected {row['answer']}, but got {reply}.")


def read_rows(split):
    lines = (folder / f"{split}.jsonl").read_text().splitlines()
    return [{"input": row["text"], "answer": row["answer"]} for row in map(json.loads, lines)]


# DefaultAdapter calls a plain function one row at a time. It batches only through its LiteLLM client, so replace that.
adapter = DefaultAdapter(call_model, exact_match)
adapter._lm = SimpleNamespace(batch_complete=call_model_in_parallel)

began = time.time()
result = gepa.optimize(
    seed_candidate={"prompt": (folder / "prompt.md").read_text()},
    trainset=read_rows("train"),
    valset=read_rows("validation"),
    adapter=adapter,
    reflection_lm=call_model,
    max_metric_calls=max_calls,
    seed=seed,
    logger=SimpleNamespace(log=lambda message: None),
)
ended = time.time()
usage = resource.getrusage(resource.RUSAGE_SELF)
measured = {
    "began": began * 1000,
    "chosen": ended * 1000,
    "ended": ended * 1000,
    "megabytes": usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024),
    "cpuMs": (usage.ru_utime + usage.ru_stime) * 1000,
    "improvements": len(result.candidates) - 1,
}
print(json.dumps(measured))
