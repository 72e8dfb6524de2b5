"""Settles the daemon's settings: flags beat RUNDELTA_* variables, which beat the config file."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from rundelta.model.config import Config
from rundelta.model.limits import Limits
from rundelta.model.problems import CannotStart, closest

_LIMITS = {field.name: field for field in msgspec.structs.fields(Limits)}
SETTINGS = {field.name: field for field in msgspec.structs.fields(Config) if field.name != "limits"} | _LIMITS


def load_config(flags: Mapping[str, Any], file: Path | None, environment: Mapping[str, str]) -> Config:
    values: dict[str, Any] = {"state": default_state(environment)}
    file = file or (Path(environment["RUNDELTA_CONFIG"]) if environment.get("RUNDELTA_CONFIG") else None)
    for name, value in _read(file).items() if file else ():
        if name not in SETTINGS:
            raise CannotStart(f'{file}: "{name}" is not a setting. The closest: {", ".join(closest(name, SETTINGS))}.')
        values[name] = _convert(name, value, f"{file}: {name}", file.parent if file else Path())
    for name in SETTINGS:
        if text := environment.get(variable := f"RUNDELTA_{name.upper()}"):
            values[name] = _convert(name, text.split(os.pathsep) if name == "folders" else text, variable, Path())
    values |= {
        name: _convert(name, value, f"--{name}", Path()) for name, value in flags.items() if value not in (None, ())
    }
    limits = Limits(**{name: values.pop(name) for name in _LIMITS if name in values})
    return Config(**values, limits=limits)


def default_state(environment: Mapping[str, str]) -> Path:
    if from_systemd := environment.get("STATE_DIRECTORY"):
        return Path(from_systemd.partition(":")[0])
    return Path(environment.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "rundelta")


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except OSError as error:
        raise CannotStart(f"Cannot read {file}: {error.strerror}. Correct --config.") from None
    except ValueError as error:
        raise CannotStart(f"{file} is not TOML: {error}. Mend the file.") from None


def _convert(name: str, value: Any, source: str, folder: Path) -> Any:
    """A relative path starts from `folder`."""

    def as_path(kind: type, text: Any) -> Path:
        if not isinstance(text, str | Path):
            raise TypeError("Expected a path")
        return folder / os.path.expanduser(text)  # Path.expanduser raises on an unknown user.

    try:
        return msgspec.convert(value, SETTINGS[name].type, strict=False, dec_hook=as_path)
    except msgspec.ValidationError as error:
        raise CannotStart(f"{source} is {value!r}: {error}. Correct it.") from None
