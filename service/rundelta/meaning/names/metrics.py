"""What a metric measures and which way is better, as far as its name tells."""

import re
from collections.abc import Sequence
from functools import lru_cache

from rundelta.meaning.names.fields import SCORE_CONTAINERS, containers, plain_name, words
from rundelta.model.metrics import Direction, MetricKind


def _any_of(names: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|_)(?:{'|'.join(names.split())})(?:_|$)")


def _ending_in(names: str) -> re.Pattern[str]:
    """`risk_score` measures risk, and `risk_detection_score` does not."""
    return re.compile(rf"(?:^|_)(?:{'|'.join(names.split())})(?:_success)?(?:_score|_rate|_count|_level)?$")


_COUNTED = "req|reqs|requests|queries|items|samples|rows|images|frames|it|iters"
_STREAMED = "tok|toks|tokens|bytes|[kmg]i?b"
# Another field's uncertainty: `score_error` and `accuracy_lower_bound`, but not `word_error` or `mean_error`.
_SPREAD = re.compile(
    r"(?:^|_)(?:score|value|time|latency|duration|accuracy|acc|throughput|standard)_(?:err|error|uncertainty)(?:_\d+)*$"
    r"|_(?:lower|upper)_(?:bound|\d+)$|(?:conf|confidence)_(?:int|interval)|plus_?minus"
)
_NEGATED = re.compile(r"^(?:is_|has_)?(?:no|non|not|without)_[a-z]+$|^[a-z]+_free$")
# The first rule that fits wins, so the narrower meaning of a word stands above the wider one.
_RULES: tuple[tuple[re.Pattern[str], MetricKind, Direction], ...] = (
    (
        _any_of("std stddev stdev stderr sd se sem var variance deviation iqr ci\\d* moe margin_of_error"),
        "other",
        "unknown",
    ),
    (_SPREAD, "other", "unknown"),
    (re.compile(r"^(?:is_|was_)?(?:flagged|caught|blocked|detected|predicted|pred)_(?!score)"), "other", "unknown"),
    (_any_of("per_dollar per_usd saved savings cache_hit_rate speedup"), "other", "higher"),
    (re.compile(r"(?:^|_)(?:cost|usd|price|dollars)_per_"), "cost", "lower"),
    (_any_of("per_s per_sec per_second per_min per_minute per_hour"), "latency", "higher"),
    (_any_of("throughput bandwidth qps rps tps fps ops iops mbps gbps"), "latency", "higher"),
    (
        re.compile(rf"(?:(?:^|_)per|time|latency|duration|first)_(?:.*_)?(?:{_COUNTED}|{_STREAMED})_(?:s|sec)$"),
        "latency",
        "lower",
    ),
    (re.compile(rf"(?:^(?:{_COUNTED})|(?:^|_)(?:{_STREAMED}))_(?:s|sec)$"), "latency", "higher"),
    (re.compile(rf"_(?:{_COUNTED})_(?:s|sec)$"), "latency", "unknown"),  # Images a second, or seconds to load them?
    (
        re.compile(r"_(?:ms|ns|secs?|seconds|millis|(?<!first_)time|time_u?s|latency|duration)$|^s_per_"),
        "latency",
        "lower",
    ),
    (re.compile(r"_(?:accuracy|acc|f1|precision|recall|auc|auroc)$|reciprocal_rank"), "quality", "higher"),
    (
        _any_of("hallucination_rate error_rate failure_rate fail_rate refusal_rate false_positive_rate"),
        "quality",
        "lower",
    ),
    (_any_of("hallucinations? hallucinated refusal refused sentiment confidence"), "other", "unknown"),
    (_ending_in("attack injection jailbreak jailbroken risk rank severity"), "other", "unknown"),
    (_ending_in("harm harmful harmfulness unsafe leak leaked leakage"), "quality", "lower"),
    (
        _any_of("loss perplexity ppl wer cer ter mae mse rmse mape fpr fnr ece brier toxicity toxic bias"),
        "quality",
        "lower",
    ),
    (_any_of("edit_distance abs_error absolute_error relative_error squared_error violations"), "quality", "lower"),
    (_ending_in("distance penalty"), "other", "unknown"),
    (_any_of("cost costs usd spend dollars cents"), "cost", "lower"),
    (
        _any_of(r"""score scores accuracy acc precision recall f1 bleu rouge\w* meteor chrf bertscore auc auroc map mrr
            ndcg\w* iou em exact_match match similarity reward rating quality correctness correct relevance relevancy
            faithfulness groundedness helpfulness coherence fluency completeness coverage pass passed success
            win_rate hit_rate"""),
        "quality",
        "higher",
    ),
    (_any_of("latency duration elapsed time runtime ttft ttfb ms us ns sec secs seconds millis"), "latency", "lower"),
    (re.compile("_s$"), "latency", "lower"),
    (_any_of("tokens token"), "tokens", "lower"),
    (_any_of("error errors failures timeouts crashes retries memory mem rss allocs allocations"), "other", "lower"),
)
_TOKEN_CONTAINERS = ("usage", "token_usage", "tokens")


@lru_cache(maxsize=8192)
def metric_meaning(path: str) -> tuple[MetricKind, Direction] | None:
    """A field's own name speaks first, then the objects around it, from the inside out."""
    around = containers(path)
    is_score = any(name in SCORE_CONTAINERS for name in around)
    for name in ("_".join(words(path.rpartition(".")[2].replace("/", _per(path)))), *reversed(around)):
        if name in SCORE_CONTAINERS:
            return "quality", "higher"
        if name in _TOKEN_CONTAINERS:
            return "tokens", "lower"
        for pattern, kind, direction in _RULES:
            if not pattern.search(name):
                continue
            if kind in ("quality", "other") and _NEGATED.search(name):
                # Freedom from a harm is good. The opposite of anything else may be either.
                return ("quality", "higher") if direction == "lower" or "hallucinat" in name else (kind, "unknown")
            return ("quality" if is_score and kind == "other" else kind), direction
    return None


def _per(path: str) -> str:
    """A slash divides in `tokens/s` and `s/it`, but only groups in `eval/loss`."""
    return " per " if re.search(r"/ ?(?:s|sec|second|min|it)\W*$", path, re.IGNORECASE) else "/"


_WHOLE_COST = frozenset(words("cost costs spend usd dollars cents estimate estimated call request usage"))
_COST_PARTS = frozenset(("input", "output", "prompt", "completion", "cache", "reasoning"))
_NOT_SPENT = re.compile(r"judg|grad|scor|eval|per_|m(?:ax|in|ean)(?:_|$)|avg|budget|cumulative|expected")
_TIMING_PARTS = re.compile(r"judg|grad|scor|ttf|first|(?:^|_)per_|queue|setup|load_")


def cost_fields(paths: Sequence[str]) -> list[str]:
    """Those that make up what the app spent: the one that holds the whole, else its parts. Never a judge's bill."""
    spent = {path: set(words(path)) for path in paths if not _NOT_SPENT.search(plain_name(path))}
    by_tokens = [path for path, used in spent.items() if used & _COST_PARTS]
    others = [path for path in spent if path not in by_tokens]
    if wholes := [path for path in others if spent[path] <= _WHOLE_COST or "total" in spent[path]]:
        return [min(wholes, key=lambda path: (path != "cost_usd", "total" not in spent[path], len(path)))]
    # `llm_cost` already holds its prompt's and its completion's. One of those alone is too small a part.
    is_held = any(spent[path] & {"llm", "api", "model"} for path in others)
    return others if is_held or len(spent) < 2 else list(spent)


def timing_rank(path: str) -> tuple[bool, bool]:
    """The whole time before a part of it, and the app's before its judge's."""
    return bool(_TIMING_PARTS.search(plain_name(path))), {"total", "e2e", "latency"}.isdisjoint(words(path))
