"""Runs the reference GEPA on seeded scenarios, and prints every question that it asked and every answer that it got."""

import json
import random
import sys
from collections import Counter
from importlib.metadata import version
from types import SimpleNamespace

import gepa
from gepa.core.adapter import EvaluationBatch
from gepa.core.state import GEPAState
from gepa.gepa_utils import remove_dominated_programs
from gepa.strategies.batch_sampler import EpochShuffledBatchSampler

# Among equal scores gepa drops candidates in the order of a Python set. This makes that order the oldest first.
fronts_as_sets = GEPAState.get_pareto_front_mapping
GEPAState.get_pareto_front_mapping = lambda state: {row: sorted(front) for row, front in fronts_as_sets(state).items()}


class Scenario:
    """Acts as gepa's random generator, adapter, callback and logger. Components are numbers, so sets keep them in order."""

    def __init__(self, seed):
        self.seed = seed
        self.rng = random.Random(seed)
        self.steps = [1, 2, 3, 2, 3][seed % 5]
        self.validation_rows = self.rng.choice([4, 5, 8, 10, 12, 16, 16])
        self.levels = self.rng.choice([1, 4])
        self.wordings = self.rng.choice([4, 1000])
        self.rules = {
            "trainRows": self.rng.randint(1, 13),
            "minibatch": self.rng.randint(1, 5),
            "merges": self.rng.choice([0, 1, 2, 5, 5, 5]),
            "metricCalls": self.rng.randint(1, 360),
        }
        self.sampler = EpochShuffledBatchSampler(self.rules["minibatch"], rng=self)
        self.tape, self.iterations, self.orders = [], [], {}

    def record(self, question, answer):
        self.tape.append({"question": question, "answer": answer})
        return answer

    def choice(self, options):
        return self.record(["pick", dict(Counter(options))], self.rng.choice(options))

    def choices(self, options, k, weights):
        assert k == 1
        return [self.record(["pick", dict(zip(options, weights))], self.rng.choices(options, weights)[0])]

    def sample(self, options, k):
        return self.record(["sample", sorted(options), k], self.rng.sample(options, k))

    def shuffle(self, rows):
        self.rng.shuffle(rows)
        self.orders[self.sampler.epoch] = list(rows)

    def score(self, prompts, split, row):
        """Most validation rows depend on one component, so a merge can help. The rest depend on all, so it can fail."""
        if split == "train":
            return self.rng.randint(0, self.levels) / self.levels
        if row == 0:
            return 0.5  # gepa cannot draw among ancestors that all score 0.
        cause = prompts if row % 5 >= 3 else prompts[row % self.steps]
        row_rng = random.Random(repr((self.seed, cause, row)))
        # Starting prompts tend to be worse, as an ancestor must be for a merge.
        tries = 2 if "wording 0 " in str(cause) else 1
        return min(row_rng.randint(0, self.levels) for _ in range(tries)) / self.levels

    def evaluate(self, batch, candidate, capture_traces=False):
        prompts, split, rows = list(candidate.values()), batch[0][0], [row for _, row in batch]
        scores = self.record(["score", prompts, split, rows], [self.score(prompts, split, row) for row in rows])
        return EvaluationBatch(outputs=rows, scores=scores, trajectories=rows if capture_traces else None)

    def make_reflective_dataset(self, candidate, eval_batch, components):
        return {component: [{}] for component in components}

    def propose_new_texts(self, candidate, dataset, components):
        [step] = components
        text = None if self.rng.random() < 0.1 else f"wording {self.rng.randrange(self.wordings)} of {step}"
        self.record(["reflect", list(candidate.values()), step], text)
        return {} if text is None else {step: text}

    def on_iteration_start(self, event):
        if not self.iterations:
            self.start = self.tape.pop()["answer"]

    def on_iteration_end(self, event):
        state = event["state"]
        fronts = state.get_pareto_front_mapping()
        survivors = remove_dominated_programs(fronts, state.program_full_scores_val_set)
        after = {
            "metricCalls": state.total_num_evals,
            "accepted": event["proposal_accepted"],
            "nextSteps": list(state.named_predictor_id_to_update_next_for_program_candidate),
            "fronts": list(fronts.values()),
            "weights": Counter(index for front in survivors.values() for index in front),
        }
        self.iterations.append({"tape": self.tape, "after": after})
        self.tape = []

    def log(self, message):
        pass

    def run(self):
        gepa.api.random = SimpleNamespace(Random=lambda seed: self)
        result = gepa.optimize(
            seed_candidate={step: f"wording 0 of {step}" for step in range(self.steps)},
            trainset=[("train", row) for row in range(self.rules["trainRows"])],
            valset=[("validation", row) for row in range(self.validation_rows)],
            adapter=self,
            batch_sampler=self.sampler,
            use_merge=self.rules["merges"] > 0,
            max_merge_invocations=self.rules["merges"],
            max_metric_calls=self.rules["metricCalls"],
            callbacks=[self],
            logger=self,
        )
        members = [
            {"prompts": list(candidate.values()), "parents": [parent for parent in parents if parent is not None]}
            for candidate, parents in zip(result.candidates, result.parents)
        ]
        return {
            "rules": self.rules,
            "start": self.start if self.iterations else self.tape[0]["answer"],
            "orders": self.orders,
            "iterations": self.iterations,
            "members": members,
            "best": result.best_idx,
        }


scenarios = [Scenario(seed).run() for seed in range(int(sys.argv[1]))]
print(json.dumps({"version": version("gepa"), "scenarios": scenarios}))
