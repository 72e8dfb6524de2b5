"""Says what was pooled though its costs or its providers differ."""

from collections.abc import Iterator, Sequence
from typing import Any

from rundelta.analysis.matrix.groups import Group
from rundelta.analysis.matrix.naming import listed_groups
from rundelta.meaning.configuration import CostClass
from rundelta.model.columns.values import canonical_text
from rundelta.model.problems import counted, listed
from rundelta.replies.matrix import Footnote

_MEANINGS: dict[CostClass, str] = {
    "real": "Billed by the provider",
    "estimate": "Estimated by the runner or harness",
    "unavailable": "Unavailable, and left out of the means",
}
_LISTED = 8


def footnotes(groups: Sequence[Group]) -> list[Footnote]:
    return [*_cost_sources(groups), *(footnote for group in groups for footnote in _routing(group))]


def _cost_sources(groups: Sequence[Group]) -> Iterator[Footnote]:
    classes = {
        group.name: {member.reading.configuration.cost_class or "estimate" for member in group.members}
        for group in groups
    }
    holders = {meaning: [name for name in classes if kind in classes[name]] for kind, meaning in _MEANINGS.items()}
    parts = [f"{meaning}: {listed_groups(names, _LISTED)}." for meaning, names in holders.items() if names]
    if len(parts) > 1:
        detail = " ".join(["The costs are of different kinds, so compare them with care.", *parts])
        yield Footnote("mixed_cost_sources", None, detail)


def _routing(group: Group) -> Iterator[Footnote]:
    routes = {member.name: _object(member.run.stated.get("routing")) for member in group.every}
    declarations = {canonical_text(routing.get("sha")) for routing in routes.values() if routing}
    if len(declarations) > 1:
        detail = f"Its runs asked for providers in {len(declarations)} different ways, and are averaged together."
        yield Footnote("mixed_routing_declarations", group.name, detail)

    levels = sorted({canonical_text(routing.get("enforcement")) or "none" for routing in routes.values()})
    if len(levels) > 1:
        detail = f"Its runs enforced routing in different ways ({listed(levels)}), so they are not true repeats."
        yield Footnote("mixed_enforcement", group.name, detail)

    doubted = [name for name, each in routes.items() if each.get("violations") or each.get("audit_complete") is False]
    if doubted:
        detail = f"{counted(len(doubted), 'run')} broke the routing rules or could not be fully audited"
        yield Footnote("violations_or_incomplete_audit", group.name, f"{detail}: {listed(doubted, _LISTED)}.")

    served = {name: found for name, routing in routes.items() if (found := _served(routing))}
    if len(set(served.values())) > 1:
        parts = [
            f"{name} asked for {listed(_declared(routes[name]), _LISTED) or 'no provider'} "
            f"and got {listed(list(providers), _LISTED)}"
            for name, providers in served.items()
        ]
        more = f"; and {len(parts) - _LISTED:,} more" if len(parts) > _LISTED else ""
        detail = f"Different providers served its runs: {'; '.join(parts[:_LISTED])}{more}."
        yield Footnote("served_providers_differ", group.name, detail)


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _served(routing: dict[str, Any]) -> tuple[str, ...]:
    """Who served, and not how often."""
    return tuple(sorted(name for name, requests in _object(routing.get("served")).items() if requests != 0))


def _declared(routing: dict[str, Any]) -> list[str]:
    lists = (_object(pins).get(way) for pins in _object(routing.get("declared")).values() for way in ("order", "only"))
    return list(dict.fromkeys(canonical_text(name) for names in lists if isinstance(names, list) for name in names))
