"""A reply of unbounded size waits on disk. Unlike a stream, it can still be refused until its last byte is made."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from litestar import Response
from litestar.response import Stream
from xxhash import xxh3_64

from rundelta.api.requests import AnyRequest
from rundelta.api.responses import SAFE_HEADERS, is_cached, respond
from rundelta.model.limits import MB
from rundelta.model.problems import Refusal

_IN_MEMORY = 8 * MB


@dataclass(frozen=True)
class Spooled:
    file: IO[bytes]
    size: int
    tag: str


def spool(pieces: Iterable[bytes]) -> Spooled:
    file, checksum = SpooledTemporaryFile(_IN_MEMORY), xxh3_64()  # noqa: SIM115 (the response closes it)
    try:
        for piece in pieces:
            checksum.update(piece)
            file.write(piece)
        size = file.tell()
        file.seek(0)
    except BaseException as error:
        with suppress(OSError):  # Closing writes what is left.
            file.close()
        if isinstance(error, OSError):
            detail = f"A large reply could not be kept on disk: {error.strerror}."
            raise Refusal(503, "storage_failed", detail, "Ask for a smaller page, or make room in TMPDIR.") from None
        raise
    return Spooled(file, size, f'"{checksum.hexdigest()}"')


def respond_from(request: AnyRequest, reply: Spooled) -> Response[Any]:
    if reply.size <= _IN_MEMORY:
        with reply.file:
            return respond(request, reply.file.read())
    headers = SAFE_HEADERS | {"ETag": reply.tag, "Cache-Control": "no-cache"}
    if is_cached(request, reply.tag):
        reply.file.close()
        return Response(b"", status_code=304, media_type="application/json", headers=headers)
    headers["Content-Length"] = str(reply.size)
    return Stream(_pieces(reply.file), media_type="application/json", headers=headers)


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(MB), b"")
