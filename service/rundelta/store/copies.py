"""The bytes of kept versions: one compressed file for each content, named by its hash."""

import errno
import os
import shutil
from collections.abc import Container, Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

import zstandard

from rundelta.model.limits import MB

FOLDER = "versions"
_SUFFIX = ".zst"
_SPARED_BYTES = 100 * MB


class Copies:
    """For one thread at a time.

    A copy is deleted only if it was doubted, and never just because state.db does not list it: an older state.db may
    have been put back. A doubt is a file too, so that a step cut short by `kill -9` is finished at the next start.
    """

    def __init__(self, state: Path) -> None:
        self._folder = state / FOLDER
        self._loose = self._folder / "loose"
        self._erasing = self._folder / "erasing"
        for folder in (self._folder, self._loose):
            folder.mkdir(mode=0o700, exist_ok=True)
            folder.chmod(0o700)  # A restored backup has whatever mode its copy was given.
        self.sizes = {path.stem: path.stat().st_size for path in self._folder.glob(f"*{_SUFFIX}")}
        self.total = sum(self.sizes.values())
        self._doubted = set(os.listdir(self._loose))

    def add(self, chunks: Iterable[bytes], size: int) -> str:
        """The copy's name. It is on the disk by then, and in doubt until `tidy` finds it in use. Raises OSError."""
        disk = shutil.disk_usage(self._folder)
        if disk.free - size < min(_SPARED_BYTES, disk.total / 20):  # The index needs the last of the room.
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        digest, packer = sha256(), zstandard.ZstdCompressor(write_checksum=True).compressobj()
        with NamedTemporaryFile(dir=self._loose, delete=False) as file:
            self._doubted.add(os.path.basename(file.name))
            for chunk in chunks:
                digest.update(chunk)
                file.write(packer.compress(chunk))
            file.write(packer.flush())
            file.flush()
            os.fsync(file.fileno())
            name, stored = digest.hexdigest(), file.tell()
        self.doubt([name])
        os.replace(file.name, self._folder / (name + _SUFFIX))
        self.total += stored - self.sizes.get(name, 0)
        self.sizes[name] = stored
        descriptor = os.open(self._folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
        return name

    def doubt(self, names: Iterable[str]) -> None:
        """Call this before the commit that may leave them unused."""
        for name in names:
            self._doubted.add(name)
            with suppress(OSError):  # Deleting must work on a full disk.
                (self._loose / name).touch(0o600)

    def tidy(self, used: Container[str]) -> None:
        for name in list(self._doubted):
            if name not in used:
                (self._folder / (name + _SUFFIX)).unlink(missing_ok=True)
                self.total -= self.sizes.pop(name, 0)
            (self._loose / name).unlink(missing_ok=True)
            self._doubted.remove(name)

    @property
    def is_erasing(self) -> bool:
        """Whether the databases may still hold traces of what was erased."""
        return self._erasing.exists()

    def begin_erasing(self) -> None:
        with suppress(OSError):
            self._erasing.touch(0o600)

    def end_erasing(self) -> None:
        self._erasing.unlink(missing_ok=True)


def unpack_copy(state: Path, name: str, target: IO[bytes]) -> bool:
    """Returns whether the copy is there and sound."""
    digest = sha256()
    try:
        with (state / FOLDER / (name + _SUFFIX)).open("rb") as file:
            for chunk in zstandard.ZstdDecompressor().read_to_iter(file):
                digest.update(chunk)
                target.write(chunk)
    except (FileNotFoundError, zstandard.ZstdError):
        return False
    target.flush()
    return digest.hexdigest() == name
