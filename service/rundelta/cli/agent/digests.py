"""The parts of the daemon's replies that an agent needs first, each with the way to the rest."""

from typing import Any

from rundelta.cli.agent.fitting import REPLY_CHARACTERS, as_text, fitted, picked, rounded, size
from rundelta.cli.output import CommandFailed
from rundelta.model.jsontext import leading_rows
from rundelta.model.problems import unknown_name

Reply = dict[str, Any]

MOST_METRICS = 8
_OF_A_METRIC = ("direction", "unit", "per", "clearly_best", "clearly_worst")
_ROW_CHARACTERS = 1500
_FINDINGS_LISTED = 10
_FOR_ADVICE = 600


def run_digest(run: Reply) -> Reply:
    digest: Reply = picked(run, "id", "name", "path", "modified", "state", "items") | rounded(picked(run, "pass_rate"))
    digest["suite"] = fitted(run["suite"]["name"], 300)
    if problems := run["problems"]:
        digest["problems"] = len(problems) + run["more_problems"]
        digest["first_problem"] = fitted(picked(problems[0], "line", "detail", "next_step"), 600)
    return digest


def page_digest(name: str, rows: list[Reply], total: int, offset: int, around: Reply) -> Reply:
    kept = leading_rows(rows, REPLY_CHARACTERS - size(around) - _FOR_ADVICE, size)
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
        for name, status, room in (("regressions", "regressed", 2800), ("fixes", "fixed", 1200)):
            digest[name] = _findings(summary, name, room)
            if unlisted := summary["counts"][status] - len(digest[name]):
                more.append(f'{unlisted} more {status}: list_pairs with status=["{status}"].')
    elif summary["failing"]:
        digest["failing"] = _findings(summary, "failing", 4000)
        more.append("`failing` holds only the first few failures.")
    ending = picked(summary, "next_step", "compare_url")
    if summary["tradeoff"]:
        ending = {"tradeoff": summary["tradeoff"]["reading"]} | ending
    if summary["metadata_diff"]:
        ending = {"metadata_diff": fitted(summary["metadata_diff"], 800)} | ending
    if rows := [_delta(row) for row in summary["deltas"][first_metric:]]:
        digest["deltas"] = leading_rows(rows, REPLY_CHARACTERS - size(digest) - size(ending) - _FOR_ADVICE, size)
        if unlisted := len(rows) - len(digest["deltas"]):
            more.append(f"{unlisted} more metrics: compare with metrics_offset={first_metric + len(digest['deltas'])}.")
    if not summary["complete"]:
        more.append("A run is still being indexed, so all this covers only part of it. Call again.")
    return digest | ending | ({"more": " ".join(more)} if more else {})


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
    rounded_digest: Reply = rounded(digest | picked(row, "signal"))
    return rounded_digest


def pair_digest(pair: Reply) -> Reply:
    """A case that only one run has comes with its item, since it has no changes to tell it by."""
    digest = picked(pair, "key", "status", "input", "trials")
    if pair["baseline"] is None or pair["candidate"] is None:
        return digest | {"item": fitted(pair["baseline"] or pair["candidate"], _ROW_CHARACTERS)}
    changes = {change["field"]: [change["baseline"], change["candidate"]] for change in pair["changes"]}
    return digest | {"changes": fitted(changes, _ROW_CHARACTERS)}


def case_digest(case: Reply, trial: int) -> Reply:
    digest = picked(case, "key", "status", "input", "output", "trials", "complete")
    digest["changed_fields"] = fitted([change["field"] for change in case["changes"]], 1000)
    if notes := [picked(note, "path", "author", "text", "metric", "score") for note in reversed(case["notes"])]:
        digest["notes"] = fitted(notes, 2000)
    items = _trial(case, trial)
    room = (REPLY_CHARACTERS - size(digest) - _FOR_ADVICE) // 2
    digest |= {side: fitted(item, room) for side, item in items.items()}
    more = []
    if any(digest[side] is not item for side, item in items.items()):
        more.append('Values were cut at "…[". Read one whole with `field`, such as field="candidate.output".')
    if (count := max(map(len, case["items"].values()))) > 1:
        more.append(f"These items are trial={trial}; the case has trials 0 to {count - 1}.")
    return digest | ({"more": " ".join(more)} if more else {})


def value_digest(case: Reply, trial: int, field: str, offset: int) -> Reply:
    """One value as text, a window at a time."""
    value = _member(_trial(case, trial), field)
    text = value if isinstance(value, str) else as_text(value)
    window = text[offset : offset + REPLY_CHARACTERS]
    while size(window) > REPLY_CHARACTERS - 2 * _FOR_ADVICE:  # JSON spells some characters with several.
        window = window[: len(window) * 9 // 10]
    end = offset + len(window)
    more = {"more": f"Call again with offset={end}."} if end < len(text) else {}
    return {"key": case["key"], "field": field, "length": len(text), "offset": offset, "text": window} | more


def _trial(case: Reply, trial: int) -> Reply:
    count = max(map(len, case["items"].values()))
    if trial >= count:
        raise CommandFailed(f"This case has no trial {trial}. Give a trial from 0 to {count - 1}.")
    return {side: items[trial] if trial < len(items) else None for side, items in case["items"].items()}


def _member(value: Any, path: str, above: str = "") -> Any:
    """A name may itself hold a dot, so the longest that fits is taken."""
    members = dict(enumerate(value)) if isinstance(value, list) else value if isinstance(value, dict) else {}
    for name in sorted(members, key=lambda name: -len(str(name))):
        if path == str(name):
            return members[name]
        if path.startswith(f"{name}."):
            return _member(members[name], path.removeprefix(f"{name}."), f"{above}{name}.")
    raise CommandFailed(str(unknown_name("field", above + path, [f"{above}{name}" for name in members])))


def matrix_digest(matrix: Reply, wanted: list[str] | None, offset: int) -> Reply:
    known = {metric["name"]: metric for metric in matrix["metrics"]}
    for name in wanted or ():
        if name not in known:
            raise CommandFailed(str(unknown_name("metric", name, known)))
    shown = wanted or _leading_metrics(matrix)
    digest = picked(matrix, "complete", "comparable")
    for name in ("warnings", "footnotes"):
        if matrix[name]:
            digest[name] = fitted([picked(each, "code", "group", "detail") for each in matrix[name]], 1500)
    if section := matrix["analysis"].get("bottom_line"):
        facts = picked(section, "text", "author", "stale") if section["author"] else picked(section, "text")
        digest["bottom_line"] = fitted(facts, 1200)
    digest |= picked(matrix, "group_by", "primary") | {"pareto": fitted(matrix["pareto"], 500)}
    digest["metrics"] = fitted({name: picked(known[name], *_OF_A_METRIC) for name in shown}, 2000)
    if others := [name for name in known if name not in shown]:
        digest["other_metrics"] = fitted(others, 800)
    rows = [_group(group, shown) for group in matrix["groups"][offset:]]
    page = page_digest("groups", rows, len(matrix["groups"]), offset, digest | picked(matrix, "report_url"))
    more = [page.get("more"), "Name any of `other_metrics` in `metrics` to see it." if others else None]
    return digest | page | picked({"more": " ".join(filter(None, more))}, "more")


def _leading_metrics(matrix: Reply) -> list[str]:
    """The primary one, what was spent, and then the scores on which the groups differ most."""
    first_of_kind = {metric["kind"]: metric["name"] for metric in reversed(matrix["metrics"])}
    spent = map(first_of_kind.get, ("cost", "latency"))
    in_order = [matrix["primary"], *spent, *matrix["discriminating"], *(each["name"] for each in matrix["metrics"])]
    return list(dict.fromkeys(filter(None, in_order)))[:MOST_METRICS]


def _group(group: Reply, metrics: list[str]) -> Reply:
    figures = {}
    for name in metrics:
        if figure := group["metrics"].get(name):
            figures[name] = picked(figure, "mean", "min", "max") if figure["count"] > 1 else figure["mean"]
    digest = {"name": group["name"], "runs": group["runs"], "cases": group["cases"]}
    digest |= rounded(picked(group, "cost_per_case", "failed_to_run") | {"metrics": figures})
    fitted_digest: Reply = fitted(digest | picked({"badges": group["badge_reasons"]}, "badges"), 2000)
    return fitted_digest
