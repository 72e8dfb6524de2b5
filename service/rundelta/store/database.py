"""Opens and migrates a database."""

import os
import sqlite3
from pathlib import Path
from typing import Any

import sqlite_utils

from rundelta.model.problems import CannotStart


def migration_files(name: str) -> list[Path]:
    package = Path(__file__).resolve().parent.parent
    # A wheel carries them inside the package; a checkout has them at its top level.
    for folder in (package / "_migrations", package.parent.parent / "migrations"):
        if found := sorted((folder / name).glob("[0-9]*.sql")):
            return found
    raise CannotStart("This installation has no migrations. Install rundelta again.")


def connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, check_same_thread=False, timeout=10)


def open_database(path: Path) -> sqlite_utils.Database:
    """The file's stem names its migrations. The caller must let one thread at a time use the result."""
    os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    database = sqlite_utils.Database(connect(path), execute_plugins=False)
    try:
        database.execute("PRAGMA auto_vacuum = INCREMENTAL")  # Takes effect only in a new file.
        database.enable_wal()
        _migrate(database, path)
    except BaseException:
        database.close()
        raise
    return database


def _migrate(database: sqlite_utils.Database, path: Path) -> None:
    migrations = sqlite_utils.Migrations(path.stem)
    files = migration_files(path.stem)
    for file in files:
        migrations(name=file.stem)(_running(file))
    if {applied.name for applied in migrations.applied(database)} - {file.stem for file in files}:
        raise CannotStart(f"{path} was written by a newer rundelta. Upgrade rundelta, or pass another --state folder.")
    migrations.apply(database)


def _running(file: Path) -> Any:
    return lambda database: database.executescript(file.read_text("utf-8"))
