"""Writes runs in every format."""

import csv
import gzip
import io
import json
import os

import toon_format
import zstandard


def as_ndjson(items):
    return "".join(json.dumps(item) + "\n" for item in items)


def flat(item, prefix=""):
    for name, value in item.items():
        yield from flat(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]


def as_table(items, delimiter=","):
    rows = [dict(flat(item)) for item in items]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


SPELLERS = {
    "ndjson": as_ndjson,
    "jsonl": as_ndjson,
    "json": lambda items: json.dumps(items, indent=1),
    "csv": as_table,
    "tsv": lambda items: as_table(items, "\t"),
    "toon": toon_format.encode,
}
PACKERS = {"gz": gzip.compress, "zst": zstandard.compress}


def write_run(path, content, modified=None):
    """`content` is items, spelled and packed as the file's name says; text, which is only packed; or bytes."""
    extensions = path.name.lower().split(".")
    pack = PACKERS[extensions.pop()] if extensions[-1] in PACKERS else bytes
    if not isinstance(content, bytes):
        content = pack((content if isinstance(content, str) else SPELLERS[extensions[-1]](content)).encode())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    if modified is not None:
        os.utime(path, (modified, modified))
    return path


def append(path, content):
    with path.open("a") as file:
        file.write(content if isinstance(content, str) else as_ndjson(content))


def verdicts(spelled, **more):
    """ "PF-" gives cases c0, c1 and c2, which pass, fail and have no verdict."""
    passed = {"P": True, "F": False, "-": None}
    return [{"id": f"c{number}", "passed": passed[letter], **more} for number, letter in enumerate(spelled)]
