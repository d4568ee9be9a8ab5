"""Runs gepa with its default settings. It asks its parent for scores and reflections, one JSON line each way."""

import json
import signal
import sys
from types import SimpleNamespace

import gepa
from gepa.adapters.default_adapter.default_adapter import DefaultAdapter
from gepa.core.adapter import EvaluationBatch

# Whatever gepa prints must not reach the parent as a question.
parent, sys.stdout = sys.stdout, sys.stderr
# The parent answers Ctrl-C, and ends this process.
signal.signal(signal.SIGINT, signal.SIG_IGN)


def tell(**message):
    print(json.dumps(message), file=parent, flush=True)


def hear():
    line = sys.stdin.readline()
    return json.loads(line) if line else sys.exit(1)


def ask(**question):
    tell(**question)
    return hear()


def reflect(text):
    reply = ask(reflect=text)
    if reply is None:
        raise ValueError("The request does not fit the reflection model's context.")
    return reply


class ParentScores(DefaultAdapter):
    """What the reflection model is shown stays gepa's own."""

    def evaluate(self, batch, candidate, capture_traces=False):
        marks = ask(score={"prompt": candidate["prompt"], "rows": batch})
        outputs = [{"full_assistant_response": mark["reply"]} for mark in marks]
        traces = [
            {**output, "data": {"input": mark["input"]}, "feedback": mark["feedback"]}
            for output, mark in zip(outputs, marks)
        ]
        return EvaluationBatch(outputs, [mark["score"] for mark in marks], traces if capture_traces else None)


order = hear()
result = gepa.optimize(
    seed_candidate={"prompt": order["prompt"]},
    trainset=order["train"],
    valset=order["validation"],
    adapter=ParentScores(ask),
    reflection_lm=reflect,
    max_metric_calls=order["calls"],
    seed=order["seed"],
    logger=SimpleNamespace(log=lambda message: None),
)
prompts = [candidate["prompt"] for candidate in result.candidates]
tell(done={"prompts": prompts, "scores": result.val_aggregate_scores, "best": result.best_idx})
