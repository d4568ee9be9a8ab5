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
from gepa.strategies.proposal_sampling import PxNSampling

folder, url = Path(sys.argv[1]), sys.argv[2]
max_calls, max_in_flight, seed, parents, mutations, minibatch, cache = map(int, sys.argv[3:])
opener = build_opener(ProxyHandler({}))
pool = ThreadPoolExecutor(max_in_flight)


def call_model(text, system=None):
    body = {"system": system or "", "messages": [{"role": "user", "content": text}]}
    with opener.open(Request(f"{url}/v1/messages", json.dumps(body).encode())) as response:
        return json.load(response)["content"][0]["text"]


def call_model_in_parallel(conversations, **_options):
    return list(pool.map(lambda turns: call_model(turns[1]["content"], turns[0]["content"]), conversations))


class ReflectionModel:
    """gepa sends an iteration's requests in parallel only if the model has batch_complete."""

    def __call__(self, text):
        return call_model(text)

    def batch_complete(self, conversations):
        return list(pool.map(lambda turns: call_model(turns[0]["content"]), conversations))


class ParallelAdapter(DefaultAdapter):
    """Scores an iteration's candidates at the same time. By default, gepa scores them one after another."""

    def batch_evaluate(self, items):
        with ThreadPoolExecutor(max(1, len(items))) as candidates:
            return list(candidates.map(lambda item: self.evaluate(item[1], item[0], capture_traces=True), items))


def exact_match(row, reply):
    correct = reply == row["answer"]
    return EvaluationResult(float(correct), "Correct." if correct else f"Expected {row['answer']}, but got {reply}.")


class SplitLoader:
    """Gives each split its own ids. With plain lists, gepa's cache takes a training score for a validation row's."""

    def __init__(self, split):
        rows = map(json.loads, (folder / f"{split}.jsonl").read_text().splitlines())
        self.rows = {(split, index): {"input": row["text"], "answer": row["answer"]} for index, row in enumerate(rows)}

    def all_ids(self):
        return list(self.rows)

    def fetch(self, ids):
        return [self.rows[row_id] for row_id in ids]

    def __len__(self):
        return len(self.rows)


# DefaultAdapter calls a plain function one row at a time. It batches only through its LiteLLM client, so replace that.
adapter = ParallelAdapter(call_model, exact_match)
adapter._lm = SimpleNamespace(batch_complete=call_model_in_parallel)

leaders = []


def note_leader(event):
    if event["is_best_program"]:
        leaders.append({"at": time.time() * 1000, "prompt": event["candidate"]["prompt"]})


began = time.time()
result = gepa.optimize(
    seed_candidate={"prompt": (folder / "prompt.md").read_text()},
    trainset=SplitLoader("train"),
    valset=SplitLoader("validation"),
    adapter=adapter,
    reflection_lm=ReflectionModel(),
    sampling_strategy=PxNSampling(parents, mutations) if parents * mutations > 1 else None,
    reflection_minibatch_size=minibatch,
    cache_evaluation=bool(cache),
    callbacks=[SimpleNamespace(on_valset_evaluated=note_leader)],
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
    "leaders": [*leaders, {"at": ended * 1000, "prompt": result.best_candidate["prompt"]}],
}
print(json.dumps(measured))
