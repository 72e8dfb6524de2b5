"""Which of the things that a run records of itself were chosen for it, and which only came about."""

import re
from functools import lru_cache
from typing import Literal

from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import containers, leaf_name, plain_name, words
from rundelta.meaning.names.metrics import metric_meaning

# Words for what people vary on purpose, as against a commit or a machine's load, which differ anyway.
SETUP_WORDS = frozenset(("model", "provider", "prompt", "temperature", "agent", "variant", "config", "effort"))


def _one_of(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns.split()))


_REPEAT = "(?:run|repeat|repetition|replicate|replication|rep|trial|attempt|rollout)"
_WHICH_RUN = _one_of(rf"""
    {_REPEAT}(?:_(?:name|number|num|no|index|idx|id|attempt))? experiment_name iteration
    (?:wandb|mlflow|dashboard|report|log|logs)_(?:run_)?(?:url|link|id|name) (?:\w+_)?seeds? random_state
    (?:(?:ci|github|gitlab)_)?(?:build|job|pipeline|workflow|run|session|batch)_(?:id|number|url|attempt)
    host hostname host_name runner_name user username author cwd
    (?:out|output|outputs|log|logs|result|results|run|work|working|tmp|temp|cache|save)_(?:dir|folder|path|file)
    (?:run|eval|test|build|start|end|finish|creation)_(?:date|datetime|ts) \w+_at_(?:utc|iso|ms|unix)
    (?:start|end)(?:_time_\w+)? time_(?:started|ended|finished)
    (?:\w+_)?(?:api_?key|secret|password|authorization|credentials) (?:(?:api|auth|access|hf)_)?token""")
_OUTCOMES = _one_of(r"""
    (?:\w+_)?(?:status|errors?|warnings|denials) state exit_?code return_?code (?:finish|stop)_reason cached cache_hit
    cost_(?:source|confidence) \w+_cost_source pass(?:ed)? fail(?:ed)? success ok completed?""")
_COUNTS = _one_of(r"""
    n count totals?(?:_\w+)? \w+_total (?:\w+_)?(?:passed|passes|failed|failures|skipped|errored|completed)
    cases_(?:priced|scored|compared) (?:(?:n|num)_)?(?:cases|items|tests|rows|records|requests|calls|turns)
    (?:case|item|test|row|record|request|call|turn|pass|fail|skip)_count""")
_RESULTS = _one_of(r"""
    (?:\w+_)?(?:summary|results?|metrics|stats|statistics|totals|counts|usage|timings?|scores|aggregates?)
    per_model_\w+ cost_coverage providers pairwise""")
_SETTINGS = _one_of(r"""
    (?:\w+_)?(?:config|configuration|params|parameters|settings|hyperparameters|options|args|kwargs) levels budget""")
# With one of these, `max_tokens` or `similarity_threshold` is no measurement.
_LIMIT = re.compile(
    r"^(?:max|min)_(?!latency)|(?:^|_)(?:limit|budget|timeout|threshold|cutoff|cap|target|delay|sleep|interval)(?:_|$)"
    r"|(?:penalty|weight|scale|coef|size|window|overlap|lora_rank|(?:chunk|context|batch)_tokens)$"
)
# With one of these, `max_errors` or `ignore_errors` is no outcome.
_ORDERS = re.compile(r"(?:max|allow|allowed|ignore|skip|use|\w+_on)_")
# As good as never chosen, though the words in them may be.
_MEASURED = _one_of(r"""
    (?:\w+_)?(?:passed|passes|failed|failures|skipped|errored|completed|timeouts|crashes|refusals|hallucinations)
    (?:pass|fail|skip|error|failure|refusal|hallucination)_(?:count|rate) cases_\w+ num_turns wall_clock\w*
    agent_duration_s total_(?:tokens|time|duration|runtime)\w*
    (?:\w+_)?(?:latency|elapsed|ttft|ttfb|throughput|peak|mean|avg|median|p\d\d)(?:_\w+)?""")
# Tokens and seconds that are granted as often as they are counted.
_GRANTED = frozenset(words("thinking think reasoning new draft warmup wait backoff pause ramp ttl deadline period"))
_SCORES_OR_SETTINGS = frozenset(("precision", "quality", "similarity", "match", "bias", "coverage"))
# The rest of an audit of routing is what it found.
_ROUTING_ASKED = ("declared", "sha", "policy", "enforcement")
_CODE = frozenset(("commit", "sha", "revision", "version", "branch", "checkpoint"))
_SYSTEM_OF_A_ROW = _one_of(r"""
    (?:system_)?prompt_(?:version|name|label|variant|template) variant config config_name temperature
    (?:reasoning_)?effort (?:agent|app|system)_version""")


@lru_cache(maxsize=8192)
def names_a_circumstance(path: str) -> bool:
    """Which run it is, or when, where and by whom it was made."""
    is_own_id = plain_name(path) in ("id", "uuid", "time", "machine_node", "machine_info_node")
    is_named = names.names_a_moment(path) or names.names_a_per_run_id(path)
    return is_own_id or is_named or bool(_WHICH_RUN.fullmatch(leaf_name(path)))


@lru_cache(maxsize=8192)
def names_a_result(path: str, is_number: bool) -> bool:
    """A total, a duration or a status. `loss` and `precision` are settings where they hold a word."""
    around, leaf = containers(path), leaf_name(path)
    if around[:1] == ("routing",):
        return (*around, leaf)[1] not in _ROUTING_ASKED
    if any(map(_SETTINGS.fullmatch, around)):
        return False
    if any(map(_RESULTS.fullmatch, around)) or (_OUTCOMES.fullmatch(leaf) and not _ORDERS.match(leaf)):
        return True
    return is_number and not names_a_limit(path) and (names_a_count(path) or bool(metric_meaning(path)))


@lru_cache(maxsize=8192)
def doubt_about(path: str) -> Literal["spent", "score", "amount"] | None:
    """For a number whose name suits a result, how it may be a setting all the same. None if it cannot be.

    A `duration` is seldom one. A `precision` is, unless it is a share. An amount such as `n` or `retries` often is.
    """
    leaf, kind = leaf_name(path), (metric_meaning(path) or ("",))[0]
    if not names_a_result(path, True) or names_a_result(path, False) or kind == "cost" or _MEASURED.fullmatch(leaf):
        return None
    if kind == "quality":
        return "score" if leaf.rpartition("_")[2] in _SCORES_OR_SETTINGS else None
    is_spent = kind in ("latency", "tokens") and _GRANTED.isdisjoint(words(leaf))
    return "spent" if is_spent or not {"total", "totals", "used"}.isdisjoint(words(leaf)) else "amount"


def names_a_count(path: str) -> bool:
    return bool(_COUNTS.fullmatch(leaf_name(path)))


def names_a_limit(path: str) -> bool:
    return bool(_LIMIT.search(leaf_name(path)))


@lru_cache(maxsize=8192)
def names_the_setup(path: str) -> bool:
    return not SETUP_WORDS.isdisjoint(words(path))


def names_the_code(path: str) -> bool:
    return not _CODE.isdisjoint(words(path))


def names_a_rows_system(path: str) -> bool:
    """Whether rows that differ in it may be the same cases, put to another system."""
    return bool(_SYSTEM_OF_A_ROW.fullmatch(leaf_name(path))) and not names.names_a_judgement(path)
