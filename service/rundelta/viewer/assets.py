"""The viewer's static files, and pages that carry them inline so as to open offline."""

import base64
import hashlib
import posixpath
import re
from collections.abc import Sequence
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

from rundelta.model.jsontext import encoded

MEDIA_TYPES = {"js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}

# With these, no string can become markup or code, even through a fault of ours.
LOCKED_DOWN = "default-src 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"

_IMPORT = re.compile(r'^import \{([\w\s,]+)\} from "(\.[\w./-]+\.js)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async function|function|class|const) (\w+))", re.MULTILINE)
_NOT_UNDERSTOOD = re.compile(r"^(?:import|export)\b.*|</script|<!--", re.MULTILINE | re.IGNORECASE)


@cache
def static_files() -> dict[str, str]:
    """Each file's text by its path. A name from a request is looked up here, and never reaches the disk."""
    top = Path(__file__).parent / "static"
    found = (file for file in top.rglob("*") if file.suffix[1:] in MEDIA_TYPES)
    return {file.relative_to(top).as_posix(): file.read_text(encoding="utf-8") for file in found}


def _resolved(importer: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(importer), path))


def modules_of(entry: str) -> list[str]:
    """`entry` and all that it imports, each module after its own imports."""
    ordered: dict[str, None] = {}

    def visit(name: str, importers: tuple[str, ...]) -> None:
        if name in importers:
            raise ValueError(f"These modules import each other: {', '.join(importers)}.")
        if name not in ordered:
            for _, imported in _IMPORT.findall(static_files()[name]):
                visit(_resolved(name, imported), (*importers, name))
            ordered[name] = None

    visit(entry, ())
    return list(ordered)


@cache
def bundle(entry: str) -> str:
    """One script that does what `entry` and its imports do.

    It takes `import { a, b } from "./name.js";` and `export` before a function, class or const, and refuses the rest.
    """
    return "const modules = {};\n" + "".join(map(_in_own_scope, modules_of(entry)))


def _in_own_scope(name: str) -> str:
    source = static_files()[name]
    exported = ", ".join(found for _, found in _EXPORT.findall(source))
    body = _IMPORT.sub(
        lambda m: f'const {{{m[1].replace(" as ", ": ")}}} = modules["{_resolved(name, m[2])}"];', source
    )
    body = _EXPORT.sub(r"\1", body)
    if left := _NOT_UNDERSTOOD.search(body):
        raise ValueError(f"{name} cannot be inlined, because of: {left[0]}")
    return f'modules["{name}"] = await (async () => {{\n{body}\nreturn {{ {exported} }};\n}})();\n'


def offline_page(title: str, entry: str, styles: Sequence[str], data: Any, policy: str | None = None) -> bytes:
    """A page that runs `entry`, and can neither load nor send anything. `embeddedData` in json.js gives it `data`."""
    script = bundle(entry)
    style = "\n".join(static_files()[name] for name in styles)
    icon = base64.b64encode(static_files()["shared/icon.svg"].encode()).decode()
    if policy is None:
        policy = f"{LOCKED_DOWN}; img-src data:; script-src {hash_source(script)}; style-src {hash_source(style)}"
    # In JSON a "<" can only stand inside a string, where its escape means the same and cannot end the element.
    embedded = encoded(data).replace(b"<", b"\\u003c")
    before = f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>{escape(title)}</title>
<link rel="icon" href="data:image/svg+xml;base64,{icon}">
<style>{style}</style>
</head>
<body>
<noscript>This page needs JavaScript. It loads nothing and sends nothing.</noscript>
<script type="application/json" id="data">"""
    after = f'</script>\n<script type="module">{script}</script>\n</body>\n</html>\n'
    return b"".join([before.encode(), embedded, after.encode()])  # As text, the data may take four times the room.


def hash_source(text: str) -> str:
    """What lets one inline script or style through a Content-Security-Policy."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
