"""What an Inspect log says of its run as a whole: the figures, the headline, and the epochs as it reduced them."""

from collections.abc import Iterable

from rundelta.model.jsontext import Item
from rundelta.model.settings import Reported
from rundelta.readers.harnesses.records import at, list_at, number, object_at, objects_at, text_at
from rundelta.readers.harnesses.scores import field_of


def headline_and_figures(log: Item, known: list[str]) -> tuple[str | None, Reported | None]:
    """The headline score's name, and the log's own figures."""

    def path(of: Item) -> str:
        names = (f"{of.get('scorer')}.{of.get('score')}", of.get("scorer"))
        return str(next((name for name in names if name in known), of.get("score")))

    def label(of: Item) -> str:
        return f"{path(of)}.{of['metric']}" + (f" ({of['reducer']})" if of["reducer"] not in (None, "mean") else "")

    figures = _figures(log)
    first, value = figures[0] if figures else ({}, None)
    headline = next((name for name in (path(first), path(_wanted(log)), *known) if name in known), None)
    is_mean = value is not None and first["metric"] in ("accuracy", "mean") and path(first) == headline
    restates = field_of(path(first)) if is_mean else None
    return headline, Reported.of({label(of): value for of, value in figures}, "left_out", restates)


def headline_reducer(log: Item) -> str | None:
    """The headline's, for a task may have several."""
    if figures := _figures(log):
        return text_at(figures[0][0], "reducer")
    named = text_at(log, "eval", "headline_metric", "reducer")
    return named or next(map(str, list_at(log, "eval", "config", "epochs_reducer")), None)


def reduced_samples(log: Item) -> Iterable[Item]:
    """Each sample's scores, reduced over its epochs. Even a log written without samples has these."""
    samples: dict[str, Item] = {}
    reducer = headline_reducer(log)
    for reduction in sorted(objects_at(log, "reductions"), key=lambda each: each.get("reducer") != reducer):
        for result in objects_at(reduction, "samples"):
            sample = samples.setdefault(str(result.get("sample_id")), {"id": result.get("sample_id"), "scores": {}})
            sample["scores"].setdefault(str(reduction.get("scorer")), result)
    is_whole = samples and log.get("status") == "success"
    for sample_id in list_at(log, "eval", "dataset", "sample_ids") if is_whole else ():
        samples.setdefault(str(sample_id), {"id": sample_id, "error": {"message": "The sample has no score."}})
    return samples.values()


def _wanted(log: Item) -> Item:
    return object_at(log, "results", "headline") or object_at(log, "eval", "headline_metric")


def _figures(log: Item) -> list[tuple[Item, float | None]]:
    """The log's own figures, each with what it is of. The headline is first."""
    wanted, figures = _wanted(log), []
    for result in objects_at(log, "results", "scores"):
        of = {"scorer": str(result.get("scorer") or result.get("name")), "score": str(result.get("name"))}
        for metric, figure in object_at(result, "metrics").items():
            figures.append((of | {"metric": metric, "reducer": result.get("reducer")}, number(at(figure, "value"))))
    return sorted(figures, key=lambda each: sum(wanted.get(part) not in (None, own) for part, own in each[0].items()))
