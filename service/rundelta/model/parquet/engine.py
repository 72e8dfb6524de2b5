"""DuckDB, shut in with the files that it is handed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING

from rundelta.model.limits import Limits

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Engine

__all__ = ["Engine", "handle", "open_engine", "quoted"]

_LEAST_MEMORY_MB = 128


@contextmanager
def open_engine(limits: Limits, *files: IO[bytes]) -> Iterator["Engine"]:
    """It can open nothing but `files`, loads no extension, and raises OutOfMemoryException rather than spill."""
    import duckdb  # Most runs never need it, and it takes 0.1 s to load.

    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "temp_directory": "",
        "memory_limit": f"{max(limits.max_unpacked_mb, _LEAST_MEMORY_MB):.0f}MiB",
        "threads": 1,
    }
    with duckdb.connect(config=config) as engine:
        engine.execute(f"SET allowed_paths = [{', '.join(map(handle, files))}]")
        engine.execute("SET enable_external_access = false; SET enable_progress_bar = false")
        yield engine


def handle(file: IO[bytes]) -> str:
    """An open file in SQL. Its own path could be taken for a pattern, or lead to another file by now."""
    return quoted(f"/dev/fd/{file.fileno()}")


def quoted(text: str, mark: str = "'") -> str:
    return mark + text.replace(mark, mark * 2) + mark
