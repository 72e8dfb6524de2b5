"""What the SDK sends. Whatever is not named here is refused, never ignored."""

from typing import Annotated

from msgspec import Struct, field

from rundelta.queries.parameters import Query
from rundelta.replies.describe import doc

# The SDK works out the number of pages from the size that it asked for, so a shorter page would lose rows.
LARGEST_PAGE = 2000

Page = Annotated[int, doc("The page, counted from 1.", 1, ge=1, le=2**31)]
Size = Annotated[int, doc("Rows on a page.", 100, ge=1, le=LARGEST_PAGE)]
ProjectName = Annotated[str | None, doc("The SDK always sends one. All runs are in every project.", "Default Project")]
_NAME_PART = doc("Only runs with this text in their name, in any letter case.", "run-4")
_SUITE = doc("Only this suite's runs.", "b41d09aa")
_FILTERS = "A JSON array of filters on `feedback_scores`, all of which an item must meet. Any other is refused."
EXAMPLE_FILTERS = '[{"field":"feedback_scores","key":"score","operator":"<","value":"0.5"}]'


class OpikQuery(Query, frozen=True, kw_only=True):
    # The SDK cannot set this, and would not see `complete: false`. It gives up on a request after 100 seconds.
    wait: Annotated[float, doc("Seconds to wait for the bytes now on disk to be indexed.", 60, ge=0, le=300)] = 60


class ExperimentsQuery(OpikQuery, frozen=True, kw_only=True):
    dataset_id: Annotated[str | None, _SUITE] = field(default=None, name="datasetId")
    name: Annotated[str | None, _NAME_PART] = None
    page: Page = 1
    size: Size = 10


class ItemsQuery(OpikQuery, frozen=True, kw_only=True):
    experiment_ids: Annotated[str, doc("A JSON array of run ids.", '["9c2e51d07a44","3f9a1c0b7d2e"]')]
    page: Page = 1
    size: Size = 10
    truncate: Annotated[bool, doc("Cut values at 16 KB.", False)] = False
    filters: Annotated[str | None, doc(_FILTERS, EXAMPLE_FILTERS)] = None


class OpikDatasetSearch(Struct, forbid_unknown_fields=True):
    """Which dataset."""

    dataset_name: Annotated[str, doc("An experiment's `dataset_name`, or a suite's name or id.", "nightly")]
    project_name: ProjectName = None


class OpikExperimentSearch(Struct, forbid_unknown_fields=True):
    """Which experiments."""

    name: Annotated[str, _NAME_PART]
    limit: Annotated[int | None, doc("How many to give.", LARGEST_PAGE)] = None
    last_retrieved_id: Annotated[str | None, doc("Go on after this one.", None)] = None
    project_name: ProjectName = None
