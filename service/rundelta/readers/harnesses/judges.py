"""A verdict that several judges give together. A judge that did not run is never taken to agree."""

from collections.abc import Iterable, Mapping

from rundelta.model.jsontext import Item


def unanimous(votes: Iterable[bool | None]) -> bool | None:
    """One failure settles it. A pass needs a vote from every judge, and at least one judge."""
    cast = set(votes)
    return False if False in cast else True if cast == {True} else None


def verdict(votes: Mapping[str, bool | None], expected: Iterable[str]) -> Item:
    """An item's `passed`, and the `reason` if it is unscored for want of a judge that left no trace."""
    absent = sorted(set(expected) - votes.keys())
    if absent and unanimous(votes.values()):
        return {"passed": None, "reason": f"No result from {', '.join(absent)}, which judged other cases."}
    return {"passed": unanimous(votes.values())}
