"""Fields by their dotted paths, and the names that a request gives them."""

from collections.abc import Collection, Iterable

from rundelta.model.problems import unknown_name


def is_within(path: str, parent: str) -> bool:
    return path == parent or path.startswith(parent + ".")


def ancestors(path: str) -> list[str]:
    """The paths above a field, outermost first."""
    return [path[:end] for end, letter in enumerate(path) if letter == "." and end]


def with_parents(fields: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for field in fields for name in (field, *ancestors(field))))


def split_list(values: Iterable[str], known: Collection[str]) -> list[str]:
    """Repeated or comma-separated, where an exact name that holds a comma wins over splitting."""
    found = []
    for value in values:
        pieces = value.split(",")
        while pieces:
            length = next((n for n in range(min(len(pieces), 20), 1, -1) if ",".join(pieces[:n]) in known), 1)
            name = ",".join(pieces[:length])
            found.append(name if name in known else name.strip())
            del pieces[:length]
    return list(dict.fromkeys(filter(None, found)))


def resolve(what: str, name: str, known: Collection[str]) -> str:
    """`accuracy` will do for `scores.accuracy`, if it can mean nothing else."""
    if name in known:
        return name
    endings = [each for each in known if each.endswith("." + name)]
    if len(endings) != 1:
        raise unknown_name(what, name, endings or known)
    return endings[0]


def resolve_list(what: str, values: Iterable[str], known: Collection[str]) -> list[str]:
    return [resolve(what, name, known) for name in split_list(values, known)]
