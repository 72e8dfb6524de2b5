"""The parts of the daemon's replies that an agent needs first, each with the way to the rest."""

from typing import Any

from rundelta.cli.agent.fitting import REPLY_CHARACTERS, fitted, picked, rounded, size
from rundelta.cli.agent.label_digest import label_digest
from rundelta.model.jsontext import leading_rows

Reply = dict[str, Any]

_ROW_CHARACTERS = 1500
_FINDINGS_LISTED = 10
FOR_ADVICE = 600


def run_digest(run: Reply) -> Reply:
    digest: Reply = picked(run, "id", "name", "path", "modified", "state", "items") | rounded(picked(run, "pass_rate"))
    digest["suite"] = fitted(run["suite"]["name"], 300)
    if problems := run["problems"]:
        digest["problems"] = len(problems) + run["more_problems"]
        digest["first_problem"] = fitted(picked(problems[0], "line", "detail", "next_step"), 600)
    return digest


def page_digest(name: str, rows: list[Reply], total: int, offset: int, around: Reply) -> Reply:
    kept = leading_rows(rows, REPLY_CHARACTERS - size(around) - FOR_ADVICE, size)
    end = offset + len(kept)
    more = {"more": f"{total - end} more. Call again with offset={end}."} if end < total else {}
    return {name: kept, "total": total} | around | more


def comparison_digest(summary: Reply, first_metric: int = 0) -> Reply:
    """In the order in which to report it."""
    digest = picked(summary, "status", "complete", "comparable") | {"note": fitted(summary["note"], 1200)}
    digest |= picked({"warnings": [warning["code"] for warning in summary["warnings"]]}, "warnings")
    digest |= {side: run_digest(summary[side]) for side in ("baseline", "candidate") if summary[side]}
    digest["assessment"] = fitted(summary["assessment"], 1000)
    more = []
    if summary["status"] == "compared":
        digest["paired_by"] = fitted(summary["pairing"]["key"] or "position", 400)
        digest["counts"] = {status: count for status, count in summary["counts"].items() if count}
        digest |= _explanation(summary)
        if "patterns" in digest or "failure_groups" in digest:
            more.append("For the cases of a pattern or a failure group: list_pairs with its `where`.")
        for name, status, room in (("regressions", "regressed", 2800), ("fixes", "fixed", 1200)):
            digest[name] = _findings(summary, name, room)
            if unlisted := summary["counts"][status] - len(digest[name]):
                more.append(f'{unlisted} more {status}: list_pairs with status=["{status}"].')
    elif summary["failing"]:
        digest["failing"] = _findings(summary, "failing", 4000)
        more.append("`failing` holds only the first few failures.")
    ending = label_digest(summary) | picked(summary, "next_step", "compare_url")
    if summary["tradeoff"]:
        ending = {"tradeoff": summary["tradeoff"]["reading"]} | ending
    if summary["metadata_diff"]:
        ending = {"metadata_diff": fitted(summary["metadata_diff"], 800)} | ending
    if rows := [_delta(row) for row in summary["deltas"][first_metric:]]:
        digest["deltas"] = leading_rows(rows, REPLY_CHARACTERS - size(digest) - size(ending) - FOR_ADVICE, size)
        if unlisted := len(rows) - len(digest["deltas"]):
            more.append(f"{unlisted} more metrics: compare with metrics_offset={first_metric + len(digest['deltas'])}.")
    if not summary["complete"]:
        more.append("A run is still being indexed, so all this covers only part of it. Call again.")
    return digest | ending | ({"more": " ".join(more)} if more else {})


def _explanation(summary: Reply) -> Reply:
    """A `where` is of no use cut, so a row is whole or left out."""
    figures = ("cases", "regressions", "fixes", "metric", "delta", "rest_delta", "ratio", "rest_ratio", "p_adjusted")
    patterns = [rounded(picked(pattern, "where", "moved", *figures)) for pattern in summary["patterns"]]
    groups = [
        picked(group, "label", "kind", "count", "where")
        | {"example": group["example"]["key"]}
        | ({} if group["complete"] else {"complete": False})
        for group in summary["failure_groups"]
    ]
    found = {"patterns": leading_rows(patterns, 1000, size), "failure_groups": leading_rows(groups, 1200, size)}
    return picked(found, *found)


def _findings(summary: Reply, name: str, room: int) -> list[Reply]:
    by_judge = summary["attribution"]["judge"] if summary["attribution"] else []
    rows = []
    for finding in summary[name][:_FINDINGS_LISTED]:
        row = {"key": finding["dataset_item_id"]} | picked(finding, "input", "output", "assertion", "reason")
        row |= rounded(picked(finding, "baseline", "candidate"))
        row |= {"past": finding["past"]["text"]} if finding.get("past") else {}
        rows.append(row | ({"same_output": True} if row["key"] in by_judge else {}))
    return leading_rows(rows, room, size)


def _delta(row: Reply) -> Reply:
    digest = picked(row, "metric", "unit", "direction", "pairs", "baseline", "candidate", "delta", "percent")
    if test := row["test"]:
        digest |= picked(test, "p_adjusted")
        digest["interval" if test["scale"] == "difference" else "ratio_interval"] = test["interval"]
    if row["transitions"]:
        digest["transitions"] = fitted(row["transitions"], 500)
    rounded_digest: Reply = rounded(digest | picked(row, "signal", "caveat"))
    return rounded_digest


def pair_digest(pair: Reply) -> Reply:
    """A case that only one run has comes with its item, since it has no changes to tell it by."""
    digest = picked(pair, "key", "status", "input", "trials")
    if pair["baseline"] is None or pair["candidate"] is None:
        return digest | {"item": fitted(pair["baseline"] or pair["candidate"], _ROW_CHARACTERS)}
    changes = {change["field"]: [change["baseline"], change["candidate"]] for change in pair["changes"]}
    return digest | {"changes": fitted(changes, _ROW_CHARACTERS)}
