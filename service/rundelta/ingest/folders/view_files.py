"""The files beside runs: view files and rundelta.toml."""

import os
import tomllib
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from rundelta.ingest.folders.companions import read_inside, stamp_of
from rundelta.ingest.folders.paths import below, is_below, joined
from rundelta.model.jsontext import loads, nesting
from rundelta.model.limits import MB
from rundelta.model.problems import Problem
from rundelta.model.runs import Stamp, View, printable
from rundelta.model.settings import MEANT_COMPARE, NO_SETTINGS, VIEWER_ENTRIES, Settings, parse_settings
from rundelta.readers.registry import DIRECTORY_FILE

FOLDER_SETTINGS = b"rundelta.toml"
BARE_VIEW = b"view.json"
VIEW_SUFFIX = b".view.json"

_MAX_BYTES = MB
_MAX_NESTING = 50


@dataclass(frozen=True)
class _Sidecar:
    settings: Settings = NO_SETTINGS
    entries: dict[str, Any] = field(default_factory=dict)
    compare: str | None = None
    problems: tuple[Problem, ...] = ()
    baseline_fault: Problem | None = None


class Sidecars:
    """Parses each file once for each write."""

    def __init__(self, roots: tuple[bytes, ...]) -> None:
        self._roots = roots
        self._parsed: dict[bytes, tuple[Stamp, _Sidecar]] = {}

    def folder_view(self, root: bytes, folder: bytes) -> View:
        """What every rundelta.toml from the watched folder down to `folder` declares."""
        view = View()
        parts = folder.split(b"/") if folder else []
        for depth in range(len(parts) + 1):
            if found := self._load(root, b"/".join([*parts[:depth], FOLDER_SETTINGS])):
                view = View(folder=found.settings.over(view.folder), problems=view.problems + found.problems)
        return view

    def run_view(
        self, root: bytes, relative: bytes, name: bytes, inherited: View, listing: Container[bytes] | None = None
    ) -> View:
        """Its own file over the folder's bare one. `listing` holds the folder's names, if the caller has them."""
        folder, _, file_name = relative.rpartition(b"/")
        view = inherited
        for candidate in dict.fromkeys((BARE_VIEW, file_name + VIEW_SUFFIX, name + VIEW_SUFFIX)):
            if (listing is None or candidate in listing) and (found := self._load(root, joined(folder, candidate))):
                view = self._view_from(root, joined(folder, candidate), found, view)
                if candidate == BARE_VIEW and view.compare_path == relative:  # It is the baseline of the others.
                    view = replace(view, compare=None, compare_path=None)
        return view

    def directory_view(self, root: bytes, directory: bytes, inherited: View) -> View:
        """A run directory's view file lies inside it, or beside it under its name."""
        for relative in [joined(directory, BARE_VIEW), *([directory + VIEW_SUFFIX] if directory else [])]:
            if found := self._load(root, relative):
                return self._view_from(root, relative, found, inherited)
        return inherited

    @staticmethod
    def _view_from(root: bytes, relative: bytes, found: _Sidecar, inherited: View) -> View:
        folder = relative.rpartition(b"/")[0]
        problems = inherited.problems + found.problems
        baseline = _resolve(root, folder, found.compare) if found.compare else None
        if found.compare and baseline is None:
            detail = f'"compare" names {found.compare}, which is outside the watched folder.'
            next_step = "Give a path relative to the view file that stays inside the watched folder."
            problems += (Problem("baseline_outside", detail, next_step, file=printable(relative)),)
        view = inherited
        if found.compare or found.baseline_fault:
            view = replace(view, compare=found.compare, compare_path=baseline, baseline_fault=found.baseline_fault)
        return replace(view, own=found.settings.over(view.own), entries=view.entries | found.entries, problems=problems)

    def forget_missing(self) -> None:
        for path in list(self._parsed):
            if not os.path.lexists(path):
                self._parsed.pop(path, None)

    def _load(self, root: bytes, relative: bytes) -> _Sidecar | None:
        path = joined(root, relative)
        if (stamp := stamp_of(path)) is None:
            return None
        cached = self._parsed.get(path)
        if cached is None or cached[0] != stamp:
            cached = self._parsed[path] = (stamp, self._parse(path, printable(relative)))
        return cached[1]

    def _parse(self, path: bytes, file: str) -> _Sidecar:
        is_toml = path.endswith(FOLDER_SETTINGS)
        try:
            entries = read_small_document(path, self._roots, _parse_toml if is_toml else loads)
        except ValueError as error:
            detail, line = f"{file} was skipped: {error}.", getattr(error, "lineno", None)
            problem = Problem("bad_settings_file", detail, f"Mend {file}.", line, file)
            return _Sidecar(problems=(problem,), baseline_fault=problem)
        passed_on = () if is_toml else ("v", "compare", "$schema", *VIEWER_ENTRIES)
        ours = {name: value for name, value in entries.items() if name not in passed_on and value is not None}
        settings, problems = parse_settings(ours, file)
        compare = None if is_toml else entries.get("compare")
        if compare is not None and not (isinstance(compare, str) and compare and "\0" not in compare):
            next_step = 'Write the baseline\'s path, such as "run-41.ndjson".'
            problems.append(Problem("bad_setting", '"compare" was skipped: it is not a path.', next_step, file=file))
            compare = None
        faults = (each for each in problems if each.detail.startswith('"compare"') or each.next_step == MEANT_COMPARE)
        return _Sidecar(settings, entries, compare, tuple(problems), None if compare else next(faults, None))


def read_small_document(path: bytes, roots: tuple[bytes, ...], parse: Callable[[bytes], Any]) -> dict[str, Any]:
    """One object from a small file inside the watched folders. Raises ValueError with the cause."""
    try:
        data = read_inside(path, roots, _MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise ValueError("it is larger than 1 MB")
        document = parse(data)
    except OSError as error:
        raise ValueError(error.strerror) from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(document, dict):
        raise ValueError("it does not hold an object")
    if nesting(document) > _MAX_NESTING:
        raise ValueError("it is nested too deeply")
    # As the index will give it back, with dates as text and NaN as null.
    stored: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(document))
    return stored


def _parse_toml(data: bytes) -> Any:
    return tomllib.loads(data.decode("utf-8-sig"))


def _resolve(root: bytes, folder: bytes, named: str) -> bytes | None:
    target = os.path.realpath(os.path.join(root, folder, os.fsencode(named)))
    if os.path.isdir(target):
        target = joined(target, os.fsencode(DIRECTORY_FILE))
    return below(target, root) if is_below(target, root) else None
