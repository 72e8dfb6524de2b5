"""Writes a folder's report with no daemon, and says what it found."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rundelta.cli.config import load_config
from rundelta.cli.matrix_terminal import print_matrix
from rundelta.cli.output import CommandFailed, remark
from rundelta.cli.scratch.index import scratch_folder
from rundelta.queries.matrix.parameters import ReportQuery
from rundelta.queries.matrix.report import make_report

DEFAULT_FOLDER = "comparison-report"


def find_notes(state: Path | None) -> Path | None:
    """The state.db that `rundelta serve` would use, if there is one."""
    file = (state or load_config({}, None, os.environ).state) / "state.db"
    if state and not os.path.isfile(file):
        raise CommandFailed(f"There is no {file}. Give --state the folder that `rundelta serve` was given.")
    return file if os.path.isfile(file) else None


def write_report(folder: Path, output: Path | None, notes: Path | None, asked: Mapping[str, Any]) -> Path:
    target = output or folder / DEFAULT_FOLDER
    if target.suffix.lower() not in (".html", ".htm") or target.is_dir():
        target /= "index.html"
    with scratch_folder(folder, notes) as context:
        matrix, page = context.retrying(lambda: make_report(context, ReportQuery(**asked)))
        directories = [run.location.parent for run in context.service.index.files() if run.is_directory]
    for warning in matrix.warnings:
        remark(f"Warning: {warning.detail}")
    if not matrix.groups:
        raise CommandFailed(f"There is no usable run in {folder}. Give a folder with result files or run directories.")
    # Whatever lies in a run directory is the run's, its own report.html above all.
    if target.exists() and target.resolve().parent in directories:
        raise CommandFailed(f"{target} belongs to one of the runs. Give --output another place.")
    _save(target, page)
    for footnote in matrix.footnotes:
        remark(f"Note: {f'{footnote.group}: ' if footnote.group else ''}{footnote.detail}")
    print_matrix(matrix, f"Wrote {target}")
    return target


def _save(target: Path, page: bytes) -> None:
    """In one step, so that a full disk leaves the last report whole and a link's target is never written."""
    draft = target.with_name(f".{os.getpid()}.{target.name[-100:]}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                file.write(page)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise CommandFailed(f"Cannot write {target}: {error.strerror}. Give --output another place.") from None
