"""Many runs for an agent."""

from rundelta.cli.agent.digests import Reply, page_digest
from rundelta.cli.agent.fitting import fitted, picked, rounded
from rundelta.cli.output import CommandFailed
from rundelta.model.problems import unknown_name

MOST_METRICS = 8
_OF_A_METRIC = ("direction", "unit", "per", "clearly_best", "clearly_worst")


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
    if matrix["varies"] and matrix["varies"] != matrix["group_by"].split(","):
        digest["varies"] = fitted(matrix["varies"], 400)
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
