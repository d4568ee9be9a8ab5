"""Runs gepa with its defaults and its cache. The parent process supplies scores and reflections, as JSON lines."""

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


class RowNumbers(list):
    """Uses row numbers as ids. With plain lists, gepa's cache takes a training score for a validation row's."""

    def all_ids(self):
        return list(self)

    def fetch(self, ids):
        return list(ids)


# gepa's cache serves only validation rows: it scores a training row again each time, and counts that as a call.
# espo never repeats a call, so this keeps every grade, and the budget counts each prompt and row once.
grades = {}


def grade(prompt, rows):
    new_rows = [row for row in dict.fromkeys(rows) if (prompt, row) not in grades]
    for row, graded in zip(new_rows, request(score={"prompt": prompt, "rows": new_rows})):
        grades[prompt, row] = graded
    return [grades[prompt, row] for row in rows]


def is_budget_spent(state):
    # An iteration that only repeats calls is free, so limit the iterations too, or the search might never end.
    return max(len(grades), state.i) >= settings["calls"]


class ParentScoringAdapter(DefaultAdapter):
    """Gets scores from the parent process. gepa's default adapter still decides what the reflection model sees."""

    def evaluate(self, batch, candidate, capture_traces=False):
        graded_rows = grade(candidate["prompt"], batch)
        outputs = [{"full_assistant_response": graded["reply"]} for graded in graded_rows]
        traces = [
            {**output, "data": {"input": graded["input"]}, "feedback": graded["feedback"]}
            for output, graded in zip(outputs, graded_rows)
        ]
        return EvaluationBatch(outputs, [graded["score"] for graded in graded_rows], traces if capture_traces else None)


settings = receive()
result = gepa.optimize(
    seed_candidate={"prompt": settings["prompt"]},
    trainset=RowNumbers(settings["train"]),
    valset=RowNumbers(settings["validation"]),
    adapter=ParentScoringAdapter(request),
    reflection_lm=reflect,
    cache_evaluation=True,
    stop_callbacks=is_budget_spent,
    seed=settings["seed"],
    logger=SimpleNamespace(log=lambda message: None),
)
prompts = [candidate["prompt"] for candidate in result.candidates]
send(done={"prompts": prompts, "scores": result.val_aggregate_scores, "best": result.best_idx})
