"""Runs gepa with its default settings. The parent process supplies scores and reflections, as JSON lines."""

import json
import signal
import sys
from types import SimpleNamespace

import gepa
from gepa.adapters.default_adapter.default_adapter import DefaultAdapter
from gepa.core.adapter import EvaluationBatch

# Redirect gepa's own output to stderr, so that the parent does not read it as a request.
parent, sys.stdout = sys.stdout, sys.stderr
# The parent handles Ctrl-C, and ends this process.
signal.signal(signal.SIGINT, signal.SIG_IGN)


def send(**message):
    print(json.dumps(message), file=parent, flush=True)


def receive():
    line = sys.stdin.readline()
    return json.loads(line) if line else sys.exit(1)


def request(**message):
    send(**message)
    return receive()


def reflect(text):
    reply = request(reflect=text)
    if reply is None:
        raise ValueError("The request does not fit the reflection model's context.")
    return reply


class ParentScoringAdapter(DefaultAdapter):
    """Gets scores from the parent process. gepa's default adapter still decides what the reflection model sees."""

    def evaluate(self, batch, candidate, capture_traces=False):
        graded_rows = request(score={"prompt": candidate["prompt"], "rows": batch})
        outputs = [{"full_assistant_response": graded["reply"]} for graded in graded_rows]
        traces = [
            {**output, "data": {"input": graded["input"]}, "feedback": graded["feedback"]}
            for output, graded in zip(outputs, graded_rows)
        ]
        return EvaluationBatch(outputs, [graded["score"] for graded in graded_rows], traces if capture_traces else None)


settings = receive()
result = gepa.optimize(
    seed_candidate={"prompt": settings["prompt"]},
    trainset=settings["train"],
    valset=settings["validation"],
    adapter=ParentScoringAdapter(request),
    reflection_lm=reflect,
    max_metric_calls=settings["calls"],
    seed=settings["seed"],
    logger=SimpleNamespace(log=lambda message: None),
)
prompts = [candidate["prompt"] for candidate in result.candidates]
send(done={"prompts": prompts, "scores": result.val_aggregate_scores, "best": result.best_idx})
