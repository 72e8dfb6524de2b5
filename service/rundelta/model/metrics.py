"""What a metric measures and which way is better, as far as its name tells."""

import re
from dataclasses import dataclass
from typing import Literal, Self

from rundelta.model.vocabulary import SCORE_CONTAINERS, containers, words

MetricKind = Literal["quality", "cost", "latency", "tokens", "other"]
Direction = Literal["higher", "lower", "unknown"]
DirectionSource = Literal["declared", "harness", "unit", "name", "none"]

PASS_RATE = "pass_rate"


@dataclass(frozen=True)
class Threshold:
    """How far a value must move before it counts as better or worse."""

    amount: float = 0.0
    relative: bool = False

    @classmethod
    def parse(cls, text: str | float) -> Self:
        """`0.05` is absolute and `5%` relative. Raises ValueError."""
        spelled = str(text).strip()
        amount = float(spelled.removesuffix("%"))
        if not 0 <= amount < float("inf"):
            raise ValueError(spelled)
        return cls(amount / 100, True) if spelled.endswith("%") else cls(amount)


TIMING_THRESHOLD = Threshold(0.05, relative=True)


@dataclass(frozen=True)
class Metric:
    name: str
    kind: MetricKind
    direction: Direction
    direction_source: DirectionSource
    threshold: Threshold = Threshold()
    categorical: bool = False
    unit_field: str | None = None  # Where each row gives its own unit.
    unit: str | None = None


def _any_of(names: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|_)(?:{'|'.join(names.split())})(?:_|$)")


# The first rule that fits wins, so the narrower meaning of a word stands above the wider one.
_RULES: tuple[tuple[re.Pattern[str], MetricKind, Direction], ...] = (
    (_any_of("std stddev stdev stderr sd var variance iqr ci margin_of_error"), "other", "unknown"),
    (_any_of("per_dollar per_usd saved savings cache_hit_rate speedup"), "other", "higher"),
    (_any_of("per_s per_sec per_second throughput qps rps tps fps ops"), "latency", "higher"),
    (
        _any_of("hallucination_rate error_rate failure_rate fail_rate refusal_rate false_positive_rate"),
        "quality",
        "lower",
    ),
    (_any_of("hallucination hallucinated refusal refused sentiment confidence"), "other", "unknown"),
    (
        _any_of("loss perplexity ppl wer cer ter mae mse rmse mape fpr fnr brier toxicity toxic bias"),
        "quality",
        "lower",
    ),
    (_any_of("edit_distance abs_error absolute_error relative_error squared_error violations"), "quality", "lower"),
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
    (_any_of("error errors failures retries memory mem rss allocs allocations"), "other", "lower"),
)
_TOKEN_CONTAINERS = ("usage", "token_usage", "tokens")


def meaning(path: str) -> tuple[MetricKind, Direction] | None:
    """A field's own name speaks first, then the objects around it, from the inside out."""
    around = containers(path)
    is_score = any(name in SCORE_CONTAINERS for name in around)
    for name in ("_".join(words(path.rpartition(".")[2])), *reversed(around)):
        if name in SCORE_CONTAINERS:
            return "quality", "higher"
        if name in _TOKEN_CONTAINERS:
            return "tokens", "lower"
        for pattern, kind, direction in _RULES:
            if pattern.search(name):
                return ("quality" if is_score and kind == "other" else kind), direction
    return None
