"""Claims the state folder, and opens and migrates its databases."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from rundelta.model.problems import CannotStart

if TYPE_CHECKING:
    import sqlite_utils

BUSY_SECONDS = 10
# Each page costs system calls to write and to read. Larger ones would make every small commit dearer.
_NEW_FILE = ("PRAGMA page_size = 8192", "PRAGMA auto_vacuum = INCREMENTAL")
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


Database: TypeAlias = "sqlite_utils.Database | TemporaryDatabase"


class TemporaryDatabase:
    """A command's own, new and soon thrown away. It spares a small comparison the import of sqlite-utils."""

    def __init__(self, path: Path) -> None:
        self.conn = connect(path)
        self.conn.isolation_level = None
        self.conn.executescript(";".join([*_NEW_FILE, "PRAGMA synchronous = OFF", "PRAGMA journal_mode = WAL"]))
        self.conn.executescript(
            "\n;".join(["BEGIN", *(f.read_text("utf-8") for f in migration_files(path.stem)), "COMMIT"])
        )

    def execute(self, statement: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> sqlite3.Cursor:
        return self.conn.execute(statement, parameters)

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """All or nothing, even inside another."""
        is_outermost = not self.conn.in_transaction
        self.execute("SAVEPOINT atomic")
        try:
            yield
            self.execute("RELEASE atomic")
        except BaseException:
            if is_outermost:
                self.conn.rollback()
            elif self.conn.in_transaction:  # A full disk ends the whole transaction.
                self.execute("ROLLBACK TO atomic")
                self.execute("RELEASE atomic")
            raise

    def close(self) -> None:
        self.conn.close()


def migration_files(name: str) -> list[Path]:
    package = Path(__file__).resolve().parent.parent
    # A wheel carries them inside the package; a checkout has them at its top level.
    for folder in (package / "_migrations", package.parent.parent / "migrations"):
        if found := sorted((folder / name).glob("[0-9]*.sql")):
            return found
    raise CannotStart("This installation has no migrations. Install rundelta again.")


def connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, check_same_thread=False, timeout=BUSY_SECONDS)


def scrub(connection: sqlite3.Connection) -> bool:
    """Leave no trace of deleted rows in the file or its log. Returns False if a reader was in the way."""
    connection.execute("VACUUM")
    return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]


def is_circumstance(error: BaseException) -> bool:
    """Whether an error lies with the disk, the permissions or another program, and not with the database's bytes."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _CIRCUMSTANCES


def cannot_open(path: Path, error: Exception) -> CannotStart:
    cause = getattr(error, "strerror", None) or error
    return CannotStart(
        f"{path} cannot be opened: {cause}. Check that its disk has room, "
        "that this user may write in its folder, and that no other program has it locked."
    )


def open_database(path: Path, is_temporary: bool = False, synchronous: Literal["FULL", "NORMAL"] = "FULL") -> Database:
    """The file's stem names its migrations. The caller must let one thread at a time use the result.

    Raises CannotStart, or sqlite3.DatabaseError if the file is damaged.
    """
    try:
        _make_private(path)
        if is_temporary and not path.stat().st_size:  # A copy of a daemon's may need migrating.
            return TemporaryDatabase(path)
        import sqlite_utils

        database = sqlite_utils.Database(connect(path), execute_plugins=False)
        try:
            database.execute(f"PRAGMA synchronous = {synchronous}")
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


def _migrate(database: "sqlite_utils.Database", path: Path) -> None:
    from sqlite_utils import Migrations

    migrations = Migrations(path.stem)
    files = migration_files(path.stem)
    for file in files:
        migrations(name=file.stem)(lambda target, script=file: target.executescript(script.read_text("utf-8")))
    if not database.table_names():
        for pragma in _NEW_FILE:
            database.execute(pragma)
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
