"""Paths as bytes, since a file's name need not be text."""

_TEMPORARY_STARTS = (b".", b"~$", b"#")
_TEMPORARY_PARTS = (b".tmp.", b".temp.", b".partial.")
_SKIPPED_FOLDERS = (b"node_modules", b"__pycache__", b"site-packages", b"__MACOSX", b"comparison-report")


def is_below(path: bytes, folder: bytes) -> bool:
    """Whether `path` is `folder` or inside it. The empty path is above every relative one."""
    return not folder or path == folder or path.startswith(folder.rstrip(b"/") + b"/")


def joined(folder: bytes, name: bytes) -> bytes:
    return folder.rstrip(b"/") + b"/" + name if folder and name else folder or name


def below(path: bytes, folder: bytes) -> bytes:
    return path[len(folder) :].lstrip(b"/")


def is_skipped_name(name: bytes) -> bool:
    return name.startswith(_TEMPORARY_STARTS) or name in _SKIPPED_FOLDERS or any(map(name.count, _TEMPORARY_PARTS))


def is_skipped(relative: bytes) -> bool:
    return any(map(is_skipped_name, relative.split(b"/")))
