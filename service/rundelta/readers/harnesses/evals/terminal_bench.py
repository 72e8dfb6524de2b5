"""terminal-bench: a run's results.json, with a record for each trial."""

from collections import Counter
from collections.abc import Iterable, Iterator

from rundelta.model.jsontext import Item
from rundelta.model.metrics import PASS_RATE
from rundelta.model.settings import Reported, Settings
from rundelta.readers.harnesses.harness import COMMON, Harness, tokens
from rundelta.readers.harnesses.records import given, has, number, object_at, seconds_between, text_at
from rundelta.readers.harnesses.spool import TRIAL, Spool
from rundelta.readers.reading import Reading

# The tests run even after these, on a task that the agent never got to finish.
_MISHAPS = ("agent_installation_failed", "unknown_agent_error")
_FIELDS = Settings(key=("task_id",), pass_field="passed", trial=TRIAL, roles={"assertions": "other"}).over(COMMON)


def _is_trial(record: Item) -> bool:
    return has(record, "trial_name", "task_id", "is_resolved", "failure_mode")


def is_beside_results(document: Item) -> bool:
    return _is_trial(document) or has(document, "run_id", "uuid", "agent_name", "n_concurrent_trials")


def _tidy(reading: Reading, trials: Iterable[Item], run: Item) -> Iterator[Item]:
    spool = Spool()
    attempts: Counter[str | None] = Counter()
    for item in map(_item, trials):
        attempts[item.get("task_id")] += 1
        spool.add(item, [item.get("task_id")])
    figures = {"accuracy": number(run.get("accuracy"))}
    # Its accuracy is a mean over trials, and ours is over tasks.
    restates = PASS_RATE if figures["accuracy"] is not None and len(set(attempts.values())) == 1 else None
    figures |= {f"pass@{k}": number(rate) for k, rate in object_at(run, "pass_at_k").items()}
    reading.hints = Settings(reported=Reported.of(figures, "failed", restates)).over(_FIELDS)
    yield from spool


def _item(trial: Item) -> Item:
    resolved, mode = trial.get("is_resolved"), text_at(trial, "failure_mode")
    mode = None if mode in ("unset", "none") else mode
    is_judged = resolved is True or (resolved is False and mode not in _MISHAPS)
    tests = object_at(trial, "parser_results")
    outcome = {
        "reason": mode if is_judged and not resolved else None,
        "error": None if is_judged else f"The trial has no result: {mode or 'no cause is given'}.",
        "assertions": [{"name": name, "passed": status == "passed"} for name, status in sorted(tests.items())],
        "latency_s": seconds_between(trial.get("agent_started_at"), trial.get("agent_ended_at")),
        # An agent that timed out, or keeps no count, is written as having used none.
        "tokens": tokens(
            input=trial.get("total_input_tokens") or None, output=trial.get("total_output_tokens") or None
        ),
    }
    described = {"task_id": text_at(trial, "task_id"), "input": trial.get("instruction")}
    return given(described) | {"passed": resolved if is_judged else None} | given(outcome)


RESULTS = Harness.of_list("terminal-bench", _tidy, "results", _is_trial)
