"""The viewer's two pages: the one that the daemon serves, and the one that is saved as a file."""

from functools import cache
from typing import Any

from rundelta.viewer.assets import LOCKED_DOWN, modules_of, offline_page

POLICY = (
    f"{LOCKED_DOWN}; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; frame-ancestors 'none'"
)
_STYLES = ("shared/theme.css", "shared/viewer.css")


@cache
def served_page(depth: int) -> bytes:
    """For an address `depth` folders below the root. Links are relative, so that they hold below a proxy's prefix."""
    folder = "../" * depth + "viewer"
    styles = "\n".join(f'<link rel="stylesheet" href="{folder}/{name}">' for name in _STYLES)
    # Without these the browser would learn of each level of imports only after fetching the one before.
    modules = "\n".join(f'<link rel="modulepreload" href="{folder}/{name}">' for name in modules_of("start/served.js"))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>rundelta</title>
<link rel="icon" href="{folder}/shared/icon.svg">
{styles}
{modules}
<script type="module" src="{folder}/start/served.js"></script>
</head>
<body>
<noscript>The viewer needs JavaScript. A program gets JSON: see /openapi.json.</noscript>
</body>
</html>
""".encode()


def saved_page(title: str, snapshot: Any) -> bytes:
    return offline_page(title, "start/saved.js", _STYLES, snapshot)
