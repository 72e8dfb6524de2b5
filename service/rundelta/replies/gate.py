"""The outcome of a gate."""

from typing import Annotated

from msgspec import Struct

from rundelta.replies.describe import doc


class GateReason(Struct, frozen=True):
    """One way in which the comparison fails a policy."""

    code: Annotated[
        str,
        doc(
            "The policy, `limit`, or what fails any policy: `blocked`, `no_baseline`, `not_ready`, `pending`, "
            "`unscored`, `no_pairs`, `removed`, `unread_lines`, `unchecked`.",
            "regression",
        ),
    ]
    detail: Annotated[str, doc("What was found.", "31 cases regressed: legal-advice and 30 more.")]


class Gate(Struct, frozen=True):
    """The outcome of the policies that the user stated."""

    passed: Annotated[bool, doc("True only if there is no reason to fail.", False)]
    reasons: Annotated[list[GateReason], doc("Every reason.")]
    policies: Annotated[list[str], doc("The policies applied.", ["regression"])]
