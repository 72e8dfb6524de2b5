"""Settles the daemon's settings: flags beat RUNDELTA_* variables, which beat the config file."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec

from rundelta.model.daemon.addresses import host_name, origin_of
from rundelta.model.daemon.config import Config, Token
from rundelta.model.limits import Limits
from rundelta.model.problems import CannotStart, closest

_LIMITS = {field.name: field for field in msgspec.structs.fields(Limits)}
_OTHERS = {field.name: field for field in msgspec.structs.fields(Config) if field.name not in ("limits", "token")}
SETTINGS = _OTHERS | _LIMITS

_LIST_SEPARATORS = {"folders": os.pathsep, "allowed_hosts": ",", "cors_origins": ","}
_LONGEST_TOKEN = 4096


def load_config(flags: Mapping[str, Any], file: Path | None, environment: Mapping[str, str]) -> Config:
    values: dict[str, Any] = {"state": _default_state(environment)}
    file = file or (Path(environment["RUNDELTA_CONFIG"]) if environment.get("RUNDELTA_CONFIG") else None)
    values |= _from_file(file) if file else {}
    values |= _from_variables(environment)
    given = {name: value for name, value in flags.items() if value not in (None, ())}
    values |= {name: _convert(name, value, f"--{name}", Path()) for name, value in given.items()}
    limits = Limits(**{name: values.pop(name) for name in _LIMITS if name in values})
    return Config(**values, token=_find_token(environment, values.get("token_file")), limits=limits)


def misspelt_variables(environment: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each with the one it seems to mean. Names far from any setting may be a client's, or the user's own."""
    known = [name.upper() for name in (*SETTINGS, "token", "config", "url")]
    for variable in environment:
        name = variable.removeprefix("RUNDELTA_")
        if name != variable and name not in known:
            yield from ((variable, f"RUNDELTA_{near}") for near in get_close_matches(name, known, n=1, cutoff=0.8))


def _default_state(environment: Mapping[str, str]) -> Path:
    if from_systemd := environment.get("STATE_DIRECTORY"):
        return Path(from_systemd.partition(":")[0])
    return Path(environment.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "rundelta")


def _find_token(environment: Mapping[str, str], file: Path | None) -> Token | None:
    """For the daemon and its clients: RUNDELTA_TOKEN, else the token file, else systemd's credential `token`."""
    if text := environment.get("RUNDELTA_TOKEN"):
        return _as_token(text, "RUNDELTA_TOKEN")

    if file is None and environment.get("CREDENTIALS_DIRECTORY"):
        credential = Path(environment["CREDENTIALS_DIRECTORY"], "token")
        file = credential if os.path.lexists(credential) else None
    if file is None:
        return None
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            return _as_token(stream.read(2 * _LONGEST_TOKEN), str(file))
    except OSError as error:
        raise CannotStart(f"Cannot read the token in {file}: {error.strerror}. Correct token_file.") from None


def _as_token(text: str, source: str) -> Token:
    token = text.strip()
    if not (0 < len(token) <= _LONGEST_TOKEN and token.isascii() and token.isprintable()):
        next_step = "Make one with `openssl rand -hex 32`."
        raise CannotStart(f"{source} does not hold a token: one line of printable ASCII. {next_step}")
    return Token(token)


def _from_file(file: Path) -> dict[str, Any]:
    try:
        entries = tomllib.loads(file.read_text("utf-8-sig"))
    except OSError as error:
        raise CannotStart(f"Cannot read {file}: {error.strerror}. Correct --config.") from None
    except ValueError as error:
        raise CannotStart(f"{file} is not TOML: {error}. Mend the file.") from None
    values = {}
    for name, value in entries.items():
        if name == "token":
            raise CannotStart(f"{file} must not hold the token. Put it in a private file, and name that as token_file.")
        if name not in SETTINGS:
            raise CannotStart(f'{file}: "{name}" is not a setting. The closest: {", ".join(closest(name, SETTINGS))}.')
        values[name] = _convert(name, value, f"{file}: {name}", file.parent)
    return values


def _from_variables(environment: Mapping[str, str]) -> dict[str, Any]:
    values = {}
    for name in SETTINGS:
        variable = f"RUNDELTA_{name.upper()}"
        if text := environment.get(variable):
            separator = _LIST_SEPARATORS.get(name)
            given = [part.strip() for part in text.split(separator) if part.strip()] if separator else text
            values[name] = _convert(name, given, variable, Path())
    return values


def _convert(name: str, value: Any, source: str, folder: Path) -> Any:
    """A relative path starts from `folder`."""

    def as_path(kind: type, text: Any) -> Path:
        if not isinstance(text, str | Path) or not text or "\0" in str(text):
            raise TypeError("Expected a path")
        return folder / os.path.expanduser(text)  # Path.expanduser raises on an unknown user.

    try:
        return _in_one_spelling(name, msgspec.convert(value, SETTINGS[name].type, strict=False, dec_hook=as_path))
    except ValueError as error:
        raise CannotStart(f"{source} is {value!r}: {error}. Correct it.") from None


def _in_one_spelling(name: str, value: Any) -> Any:
    if name == "public_url" and value is not None:
        _required(origin_of(value), "a URL such as https://evals.example.com")
        return value.rstrip("/")
    if name == "allowed_hosts":
        return tuple(_required(host_name(each), "host names such as evals.example.com") for each in value)
    if name == "cors_origins":
        return tuple(_required(origin_of(each), "origins such as https://grafana.example.com") for each in value)
    return value


def _required(spelled: str | None, expected: str) -> str:
    if spelled is None:
        raise ValueError(f"Expected {expected}")
    return spelled
