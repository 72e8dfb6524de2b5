"""The daemon's settings."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from rundelta.model.limits import Limits

DEFAULT_PORT = 8642


class Config(Struct, frozen=True, kw_only=True):
    folders: tuple[Path, ...] = ()
    state: Path
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = DEFAULT_PORT
    settle: Annotated[float, Meta(ge=0)] = 60
    scan_interval: Annotated[float, Meta(gt=0)] = 60
    workers: Annotated[int, Meta(ge=1, le=64)] | None = None
    cache_mb: Annotated[float, Meta(gt=0)] = 128
    search_seconds: Annotated[float, Meta(gt=0)] = 10
    limits: Limits = Limits()
