"""What each query takes. The same types check a request and describe it in the OpenAPI file."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Struct, field

from rundelta.model.runs import State
from rundelta.replies.describe import doc

_WAIT = "Seconds to wait for the bytes now on disk to be indexed. After that the reply has `complete: false`."
_NEWEST = "Runs always come newest first. With a number, the page has that many."
_POLL = "With a matching `If-None-Match`, seconds to hold on for a change."
_WHERE = "Only pairs that meet these conditions. Operators: = != < <= > >= ~."
_WHERE += " In a field's place may stand length(F), words(F), parts(F), tags(F), plain(F) or failure_group()."
_PASS_THRESHOLD = "How many of a case's trials must pass for it to pass: `8`, or a share such as `8/10` or `80%`."
_CLUSTER = "The field that says which cases belong together, or `none`. By default it is inferred."
Wait = Annotated[float, doc(_WAIT, 2, ge=0, le=300)]
Limit = Annotated[int, doc("Rows on a page.", 100, ge=1, le=1000)]
Offset = Annotated[int, doc("Rows to skip.", 0, ge=0, le=2**53)]
Flat = Annotated[bool, doc("Give each item as the values of its `fields`, under their dotted names.", False)]
CursorText = Annotated[str | None, doc("From a page's `next`. An append never disturbs it.")]
KeyFields = Annotated[tuple[str, ...], doc("The fields that identify a case, or `position`.", ["id"])]
PassField = Annotated[str | None, doc("The field that says whether an item passed.", "passed")]
JudgeBy = Annotated[str | None, doc("Judge status by this metric.", "score")]


class Query(Struct, frozen=True, kw_only=True):
    """Takes nothing."""


class WaitQuery(Query, frozen=True, kw_only=True):
    wait: Wait = 2


class ListQuery(Query, frozen=True, kw_only=True):
    wait: Wait = 0
    limit: Limit = 100
    offset: Offset = 0
    cursor: CursorText = None


class RunsQuery(ListQuery, frozen=True, kw_only=True):
    newest: Annotated[str | None, doc(_NEWEST, "5")] = None
    suite: Annotated[str | None, doc("Only this suite, by id or name.", "nightly")] = None
    state: Annotated[tuple[State, ...], doc("Only runs in these states.", ["ready"])] = ()
    q: Annotated[str | None, doc("Only runs with this text in their path, suite or view's metadata.", "run-4")] = None
    poll: Annotated[float, doc(_POLL, 30, ge=0, le=300)] = 0


class PageQuery(ListQuery, frozen=True, kw_only=True):
    wait: Wait = 2


class RunItemsQuery(PageQuery, frozen=True, kw_only=True):
    flat: Flat = False


class CompareQuery(WaitQuery, frozen=True, kw_only=True):
    key: KeyFields = ()
    pass_field: PassField = field(default=None, name="pass")
    primary: Annotated[str | None, doc("The metric that decides cases with no pass or fail.", "score")] = None
    ignore: Annotated[tuple[str, ...], doc("More fields whose differences are not changes.", ["reason"])] = ()
    threshold: Annotated[str | None, doc("How far the primary metric must move: `0.05` or `5%`.", "5%")] = None
    pass_threshold: Annotated[str | None, doc(_PASS_THRESHOLD, "8/10")] = None
    cluster: Annotated[str | None, doc(_CLUSTER, "conversation_id")] = None
    where: Annotated[tuple[str, ...], doc(_WHERE, ["category=billing"])] = ()


class PagedCompareQuery(CompareQuery, frozen=True, kw_only=True):
    limit: Limit = 100
    offset: Offset = 0
    cursor: CursorText = None


class PairsQuery(PagedCompareQuery, frozen=True, kw_only=True):
    status: Annotated[tuple[str, ...], doc("Only pairs with these statuses.", ["regressed", "fixed"])] = ()
    metric: JudgeBy = None
    fields: Annotated[tuple[str, ...], doc("Look for changes only in these, even if ignored.", ["output"])] = ()
    q: Annotated[str | None, doc("Only pairs with this text in a value, in any letter case.", "refund")] = None
    sort: Annotated[str, doc("`position`, `key`, `regressions` or `delta:METRIC`; `-` reverses.", "key")] = "position"
    flat: Flat = False


class DeltasQuery(PagedCompareQuery, frozen=True, kw_only=True):
    by: Annotated[str | None, doc("Also give a slice for each value of this field.", "category")] = None


class ValuesQuery(CompareQuery, frozen=True, kw_only=True):
    metric: Annotated[str, doc("The metric.", "score")]
    sample: Annotated[int, doc("The most cases to give.", 2000, ge=1, le=10_000)] = 2000


class SnapshotQuery(CompareQuery, frozen=True, kw_only=True):
    flat: Flat = False


class ExportQuery(CompareQuery, frozen=True, kw_only=True):
    format: Annotated[Literal["csv", "ndjson", "parquet", "markdown", "html"], doc("The file's format.", "csv")] = "csv"
    status: Annotated[tuple[str, ...], doc("Only pairs with these statuses. Markdown has none.", ["regressed"])] = ()


def given(query: Query, *but: str) -> dict[str, Any]:
    """The parameters that differ from their defaults, under the names that a URL uses."""
    return {
        parameter.encode_name: value
        for parameter in msgspec.structs.fields(query)
        if parameter.encode_name not in but and (value := getattr(query, parameter.name)) != parameter.default
    }
