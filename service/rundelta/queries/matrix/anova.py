"""Finds the anova.json that goes with some runs. It is passed on, never recomputed or checked against them."""

import os
from collections.abc import Iterator
from typing import Any

from rundelta.ingest.folders.companions import read_inside
from rundelta.ingest.folders.paths import is_below, is_skipped_name, joined
from rundelta.model.jsontext import loads, nesting
from rundelta.model.limits import MB
from rundelta.model.runs import printable
from rundelta.queries.context import Context
from rundelta.queries.matrix.selection import RunSelection
from rundelta.replies.matrix import MatrixWarning

ANOVA = b"anova.json"


def find_anova(context: Context, selection: RunSelection) -> tuple[dict[str, Any] | None, list[MatrixWarning]]:
    """The file in the folder itself wins. Failing that, one below it counts if it is the only one."""
    roots, limits = context.service.roots, context.service.config.limits
    beside = {joined(run.root, run.folder) for run in selection.runs}
    folders = selection.folders or ([os.path.commonpath(list(beside))] if beside else [])
    paths = [joined(folder, ANOVA) for folder in folders if any(is_below(folder, root) for root in roots)]
    found = [path for path in paths if os.path.lexists(path)] or list(_below(selection))
    if not found:
        return None, []
    if len(found) > 1:
        detail = f"There are {len(found)} files called anova.json, so none is shown. Choose the folder of one."
        return None, [MatrixWarning("bad_anova", detail)]
    room = int(limits.max_page_mb * MB)
    try:
        data = read_inside(found[0], roots, room + 1)
        if len(data) > room:
            raise ValueError("it is larger than max_page_mb")
        analysis = loads(data)
        if not isinstance(analysis, dict) or nesting(analysis) > limits.max_nesting:
            raise ValueError("it is not a JSON object within max_nesting")
    except (OSError, ValueError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else str(error)
        name = printable(os.path.relpath(found[0], next(root for root in roots if is_below(found[0], root))))
        return None, [MatrixWarning("bad_anova", f"{name} cannot be read, and is not shown: {cause}.")]
    return analysis, []


def _below(selection: RunSelection) -> Iterator[bytes]:
    directories = {os.path.dirname(run.whole_path) for run in selection.runs if run.is_directory}
    for top in selection.folders:
        for folder, inner, files in os.walk(top):
            inner[:] = [] if folder in directories else [name for name in inner if not is_skipped_name(name)]
            if ANOVA in files:
                yield joined(folder, ANOVA)
