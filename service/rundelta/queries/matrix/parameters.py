"""What the matrix's queries take."""

from typing import Annotated

from msgspec import field

from rundelta.analysis.matrix.cases import CaseOrder
from rundelta.analysis.matrix.groups import AUTO
from rundelta.queries.parameters import KeyFields, PageQuery, PassField, WaitQuery
from rundelta.replies.describe import doc

DEFAULT_TITLE = "Model Comparison"

_GROUP_BY = (
    "`auto` pools only runs whose whole configuration agrees. "
    "Or metadata fields, `run`, `config`, `suite` or `folder`, separated by commas."
)
_SORT = "`position`; `spread`, the widest gap between groups first; or `worst`, the worst mean of all groups first."
Runs = Annotated[tuple[str, ...], doc("These runs.", ["run-41", "run-42"])]
SuiteName = Annotated[str | None, doc("Or this suite's runs.", "nightly")]
Folder = Annotated[str | None, doc("Or the runs below this folder. `.`, the default, is everything.", ".")]
GroupBy = Annotated[str, doc(_GROUP_BY, "model", min_length=1, max_length=1000)]
Primary = Annotated[str | None, doc("The metric behind the order, the frontier and the badges.", "score")]


class MatrixQuery(WaitQuery, frozen=True, kw_only=True):
    runs: Runs = ()
    suite: SuiteName = None
    folder: Folder = None
    group_by: GroupBy = AUTO
    key: KeyFields = ()
    pass_field: PassField = field(default=None, name="pass")
    primary: Primary = None


class ReportQuery(MatrixQuery, frozen=True, kw_only=True):
    title: Annotated[str, doc("The report's title.", DEFAULT_TITLE, min_length=1, max_length=200)] = DEFAULT_TITLE
    overview: Annotated[str, doc("A paragraph of plain text for the top.", "Three models on triage.")] = ""


# A struct cannot have two bases with fields, so this one names the matrix's again.
class MatrixCasesQuery(PageQuery, frozen=True, kw_only=True):
    metric: Annotated[str | None, doc("The metric to show. The default is the matrix's `primary`.", "score")] = None
    differing: Annotated[bool, doc("Only cases on which the groups differ.", True)] = False
    q: Annotated[str | None, doc("Only cases with this text in a value of any run, in any letter case.", "refund")] = (
        None
    )
    sort: Annotated[CaseOrder, doc(_SORT, "spread")] = "position"
    group_by: GroupBy = AUTO
    runs: Runs = ()
    suite: SuiteName = None
    folder: Folder = None
    primary: Primary = None
    key: KeyFields = ()
    pass_field: PassField = field(default=None, name="pass")


AnyMatrixQuery = MatrixQuery | MatrixCasesQuery
