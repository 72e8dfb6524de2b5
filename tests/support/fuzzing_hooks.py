"""Loaded by schemathesis. Left alone, it names no run that exists and gives a dozen bad parameters at once."""

import random
from zlib import crc32

import schemathesis

from rundelta.cli.tuning import collect_seldom

collect_seldom()

RUNS = ["run-41", "run-42", "run-43"]
ODD_RUNS = ["newest", "auto", "broken", "empty"]
FIELDS = ["id", "input", "passed", "grade", "cost_usd", "pass_rate", "model", "scores.f1", "position"]
PATH_VALUES = dict.fromkeys(("run", "baseline", "candidate"), RUNS * 6 + ODD_RUNS) | {"suite": ["nightly"]}
QUERY_VALUES = {
    **dict.fromkeys(("key", "by", "metric", "primary", "pass", "ignore", "fields", "group_by", "pair_by"), FIELDS),
    "run": RUNS,
    "runs": [",".join(RUNS), "run-41,broken,empty"],
    "experiments": ['["run-41","run-42"]', '["run-41","run-42","run-43"]'],
    "experiment_ids": ['["run-41","run-42"]'],
    "suite": ["nightly"],
    "folder": [".", "nightly"],
    "where": ["grade=A", "candidate.scores.f1<0.05", "passed=false"],
    "sort": ["key", "-regressions", "delta:cost_usd"],
    "status": ["regressed", "added,removed,flaky"],
    "threshold": ["0.05", "5%"],
    "fail_on": ["regression", "significant", "cost_usd>+10%"],
}


@schemathesis.hook
def before_call(context, case, kwargs):
    """Four requests in five get real names and at most two optional parameters, each real or as generated."""
    kwargs["allow_redirects"] = False
    query, path = case.query or {}, case.path_parameters or {}
    chance = random.Random(crc32(ascii((query, path)).encode()))
    if chance.random() < 0.2 or not isinstance(query, dict):
        return
    known = {parameter.name: parameter.is_required for parameter in case.operation.query}
    optional = chance.sample(list(known), min(len(known), chance.randrange(3)))
    names = [name for name, is_required in known.items() if is_required or name in optional]
    real = {name: chance.choice(QUERY_VALUES[name]) for name in names if name in QUERY_VALUES}
    if case.path.endswith("/case"):  # Here it names a case, and elsewhere a field.
        real["key"] = chance.choice(["c0", "c1"])
    generated = {name: query[name] for name in names if name in query}
    case.query = generated | {name: real[name] for name in real if name not in generated or chance.random() < 0.7}
    case.path_parameters = path | {name: chance.choice(PATH_VALUES[name]) for name in path if name in PATH_VALUES}
