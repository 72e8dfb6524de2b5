"""The daemon's settings."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from rundelta.model.limits import Limits

DEFAULT_PORT = 8642

Seconds = Annotated[float, Meta(gt=0, le=365 * 86400)]
Amount = Annotated[float, Meta(ge=0)]


class Token(str):
    """Text that no traceback or log of the settings gives away."""

    def __repr__(self) -> str:
        return "<token>"


class Config(Struct, frozen=True, kw_only=True):
    folders: tuple[Path, ...] = ()
    state: Path
    host: Annotated[str, Meta(min_length=1)] = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = DEFAULT_PORT
    token: Token | None = None
    token_file: Path | None = None
    public_url: str | None = None
    allowed_hosts: tuple[str, ...] = ()
    cors_origins: tuple[str, ...] = ()
    settle: Annotated[float, Meta(ge=0)] = 60
    scan_interval: Seconds = 60
    workers: Annotated[int, Meta(ge=1, le=64)] | None = None
    cache_mb: Annotated[float, Meta(gt=0, le=1e9)] = 128
    max_scratch_mb: Annotated[float, Meta(ge=0, le=1e9)] = 4096
    search_seconds: Seconds = 10
    max_version_mb: Amount = 256
    max_kept_mb: Amount = 5120
    max_versions: Annotated[int, Meta(ge=1)] = 1000
    max_version_days: Amount = 365
    keep_deleted_days: Amount = 30
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    limits: Limits = Limits()
