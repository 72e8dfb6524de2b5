"""A suite's cases and change points, as an agent needs them."""

from rundelta.cli.agent.digests import Reply, page_digest
from rundelta.cli.agent.fitting import fitted, picked, rounded, size
from rundelta.model.jsontext import leading_rows

_RUNS_SPELLED = 30
_FOR_CHANGES = 4000


def history_digest(cases: Reply, changes: Reply | None, offset: int) -> Reply:
    around = {"suite": fitted(cases["suite"]["name"], 300), "runs": len(cases["runs"])}
    around |= picked(cases, "counts", "complete")
    if note := (changes or cases)["note"]:
        around["note"] = fitted(note, 1000)
    if changes:
        around["changes"] = leading_rows(map(_change, changes["changes"]), _FOR_CHANGES, size)
        if unlisted := changes["total"] - len(around["changes"]):
            around["more_changes"] = f"{unlisted} earlier ones. Give `key` for one benchmark's."
    return page_digest("cases", [_case(cases, case) for case in cases["cases"]], cases["total"], offset, around)


def _case(page: Reply, case: Reply) -> Reply:
    outcomes, ids = case["outcomes"], [run["id"] for run in page["runs"]]
    recent = outcomes[-_RUNS_SPELLED:]
    letters = ({1: "P", 0: "F", None: "-"}.get(each, "~") for each in recent)
    digest = picked(case, "key", "state", "since")
    began = ids.index(case["since_id"]) if case["since_id"] else 0
    if earlier := [run for run, outcome in zip(ids[:began], outcomes, strict=False) if outcome is not None]:
        digest["between"] = [earlier[-1], case["since_id"]]
    return digest | {"outcomes": "".join(letters) if page["pass_or_fail"] else rounded(recent)}


def _change(change: Reply) -> Reply:
    digest: Reply = rounded(picked(change, "metric", "key", "kind", "run", "before", "after", "unit", "signal"))
    digest |= picked(change, "until") if change["kind"] == "slide" else {}
    digest["between"] = [change["previous_id"], change["until_id"]]
    return digest | picked({"metadata": fitted(change["metadata"], 600)}, "metadata")
