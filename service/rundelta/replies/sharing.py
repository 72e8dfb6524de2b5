"""A comparison that can be read without its runs."""

from typing import Annotated, Any, Literal

from msgspec import Struct

from rundelta.meaning.roles import Role
from rundelta.replies.describe import doc
from rundelta.replies.pairs import Pair, TrialItems
from rundelta.replies.summary import Summary


class SharedPair(Pair, frozen=True):
    """A pair with nothing cut, and what it takes to sort and draw it."""

    items: Annotated[TrialItems | None, doc("Every trial. Null if neither side has more than one.", None)]
    values: Annotated[
        list[tuple[float | None, float | None]], doc("Its value before and after in each of `metrics`.", [[1, 0]])
    ]
    severity: Annotated[int, doc("`sort=regressions` puts the highest first.", 1000)]


class SharedComparison(Struct, frozen=True):
    """What a share link and the HTML export carry. It holds no address of this service."""

    v: Annotated[Literal[1], doc("The version of this shape.", 1)]
    summary: Annotated[Summary, doc("The comparison. It covers every case, held or not.")]
    settings: Annotated[dict[str, Any], doc("The parameters that it was made with.", {"where": ["category=billing"]})]
    roles: Annotated[dict[str, Role], doc("What each field is used for.", {"id": "key", "score": "metric"})]
    ignored: Annotated[list[str], doc("Fields that `changes` leaves out.", ["timestamp"])]
    metrics: Annotated[list[str], doc("The metrics that are numbers.", ["pass_rate"])]
    pairs: Annotated[list[SharedPair], doc("In file order. If not all fit, those that matter most.")]
    brief: Annotated[list[str], doc("The few fields that say what a case is.", ["input", "score"])]
    flat: Annotated[bool, doc("Whether each item is given as its fields' values.", False)]
    total: Annotated[int, doc("How many pairs the comparison has.", 1)]
