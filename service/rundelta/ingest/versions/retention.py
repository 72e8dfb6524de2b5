"""Which versions the limits let go, and what a run says about that."""

import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from msgspec.structs import replace

from rundelta.model.daemon.config import Config
from rundelta.model.limits import MB
from rundelta.model.problems import Problem, listed
from rundelta.model.runs import Run, View
from rundelta.model.versions import Loss, Version
from rundelta.store.ledger import History

_DAY = 86400
_LOSSES_REMEMBERED = 100


def without_copy(version: Version, loss: Loss) -> Version:
    """Its row stays, so that its number is not used again and its loss can be explained."""
    return replace(version, copy=None, companions={}, view=View(), is_short=False, loss=loss)


def outlived(config: Config, history: History, held: Collection[str]) -> list[Version]:
    """One file's versions that are too many or too old, as they are once dropped."""
    now, losses = time.time(), dict[str, Loss]()
    earlier = [version for version in history[:-1] if version.copy]
    losses |= {version.id: "max_versions" for version in earlier[: max(0, len(earlier) + 1 - config.max_versions)]}
    too_old = (old for old, new in pairwise(history) if now - new.seen_at > config.max_version_days * _DAY)
    losses |= {version.id: "max_version_days" for version in too_old}
    if (deleted := history[-1].deleted_at) and now - deleted >= config.keep_deleted_days * _DAY:
        losses |= {version.id: "keep_deleted_days" for version in history}
    dropped = (version for version in history if version.id in losses and version.copy and version.id not in held)
    return [without_copy(version, losses[version.id]) for version in dropped]


def crowded_out(
    config: Config, histories: Sequence[History], sizes: Mapping[str, int], held: Collection[str]
) -> list[Version]:
    """The oldest versions, until the rest fit."""
    kept = [version for history in histories for version in history if version.copy]
    uses = Counter(name for version in kept for name in version.copies)
    excess = sum(sizes.get(name, 0) for name in uses) - config.max_kept_mb * MB
    dropped = []
    for version in sorted(kept, key=lambda version: (version.stamp.modified_ns, version.number)):
        if excess > 0 and version.id not in held:
            dropped.append(without_copy(version, "max_kept_mb"))
            uses.subtract(version.copies)
            excess -= sum(sizes.get(name, 0) for name in set(version.copies) if not uses[name])
    return dropped


def long_lost(config: Config, history: History, held: Collection[str]) -> list[Version]:
    """The rows that are no longer worth having."""
    lost = [version for version in history if version.loss and version.id not in held]
    deleted = history[-1].deleted_at
    is_over = deleted and len(lost) == len(history) and time.time() - deleted > config.max_version_days * _DAY
    return lost if is_over else lost[:-_LOSSES_REMEMBERED]


def why_lost(loss: Loss) -> tuple[str, str]:
    """The end of a sentence about a version, and a next step."""
    if loss == "erased":
        return "erased on request", "Name another version."
    if loss == "write_failed":
        return "not kept, since the copy could not be written", "Make room in the state folder."
    verb = "not kept" if loss == "max_version_mb" else "dropped"
    return f"{verb} because of {loss}", f"Raise {loss} to keep more."


def losses_of(run: Run, history: History) -> Iterator[Problem]:
    numbers: dict[Loss, list[str]] = {}
    for version in reversed(history):
        if version.loss and version.loss != "erased":
            numbers.setdefault(version.loss, []).append(f"@{version.number}")
    for loss, names in numbers.items():
        cause, next_step = why_lost(loss)
        code = "version_not_kept" if loss in ("max_version_mb", "write_failed") else "version_dropped"
        detail = f"Of this file's versions, {listed(names)} {'was' if len(names) == 1 else 'were'} {cause}."
        yield Problem(code, detail, next_step, file=run.path)
