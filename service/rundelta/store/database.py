"""Claims the state folder, and opens and migrates its databases."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlite_utils

from rundelta.model.problems import CannotStart

BUSY_SECONDS = 10
SIDE_FILES = ("-wal", "-shm")
_CIRCUMSTANCES = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_NOMEM,
)


def migration_files(name: str) -> list[Path]:
    package = Path(__file__).resolve().parent.parent
    # A wheel carries them inside the package; a checkout has them at its top level.
    for folder in (package / "_migrations", package.parent.parent / "migrations"):
        if found := sorted((folder / name).glob("[0-9]*.sql")):
            return found
    raise CannotStart("This installation has no migrations. Install rundelta again.")


def connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, check_same_thread=False, timeout=BUSY_SECONDS)


def is_circumstance(error: BaseException) -> bool:
    """Whether an error lies with the disk, the permissions or another program, and not with the database's bytes."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _CIRCUMSTANCES


def cannot_open(path: Path, error: Exception) -> CannotStart:
    cause = getattr(error, "strerror", None) or error
    return CannotStart(
        f"{path} cannot be opened: {cause}. Check that its disk has room, "
        "that this user may write in its folder, and that no other program has it locked."
    )


def open_database(path: Path) -> sqlite_utils.Database:
    """The file's stem names its migrations. The caller must let one thread at a time use the result.

    Raises CannotStart, or sqlite3.DatabaseError if the file is damaged.
    """
    try:
        _make_private(path)
        database = sqlite_utils.Database(connect(path), execute_plugins=False)
        try:
            _migrate(database, path)
        except BaseException:
            database.close()
            raise
    except (OSError, sqlite3.Error) as error:
        if isinstance(error, OSError) or is_circumstance(error):
            raise cannot_open(path, error) from None
        raise
    return database


def _make_private(path: Path) -> None:
    os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    for suffix in ("", *SIDE_FILES):  # A restored backup has whatever mode its copy was given.
        with suppress(OSError):
            os.chmod(f"{path}{suffix}", 0o600)


def _migrate(database: sqlite_utils.Database, path: Path) -> None:
    migrations = sqlite_utils.Migrations(path.stem)
    files = migration_files(path.stem)
    for file in files:
        migrations(name=file.stem)(lambda target, script=file: target.executescript(script.read_text("utf-8")))
    if not database.table_names():
        database.execute("PRAGMA auto_vacuum = INCREMENTAL")
    elif {applied.name for applied in migrations.applied(database)} - {file.stem for file in files}:
        raise CannotStart(f"{path} was written by a newer rundelta. Upgrade rundelta, or pass another --state folder.")
    database.enable_wal()
    migrations.apply(database)


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """One daemon at a time may use the folder. The lock ends with the process, however that ends."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(folder / "lock", os.O_CREAT | os.O_RDWR, 0o600)
    except OSError as error:
        raise CannotStart(f"Cannot keep state in {folder}: {error.strerror}. Pass another --state folder.") from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CannotStart(f"Another rundelta is using {folder}. Stop it, or pass another --state folder.") from None
        yield
    finally:
        os.close(descriptor)
