"""gzip is unpacked by another library than the one that most writers use, and must agree with it."""

import gzip
import io
import random
import zlib

import pytest

from rundelta.model.lines import unpacking
from rundelta.model.lines.unpacking import Damaged, Unpacking
from rundelta.model.runs import Restart


def text_of(chance):
    return b"".join(chance.choices([b"pass\n", b"fail\n", chance.randbytes(40)], k=chance.choice([0, 1, 30, 3000])))


def member(chance, text):
    with gzip.GzipFile(
        chance.choice(["", "run.ndjson"]), "wb", chance.randrange(10), packed := io.BytesIO(), 0
    ) as file:
        file.write(text)
    return packed.getvalue()


def unpacked(chance, stored):
    size, stream = chance.choice([1, 3, 7, 100, 5000]), Unpacking("gzip", Restart())
    return b"".join(stream.pieces(stored[at : at + size] for at in range(0, len(stored), size))), stream


@pytest.mark.parametrize("seed", range(4))
def test_members_end_where_they_do_however_the_bytes_arrive(seed, monkeypatch):
    monkeypatch.setattr(unpacking, "RESTART_SPACING", 0)
    chance = random.Random(seed)
    for _ in range(15):
        texts = [text_of(chance) for _ in range(3)]
        members = [member(chance, text) for text in texts]
        found, stream = unpacked(chance, b"".join(members))
        assert (found, stream.is_mid_member) == (b"".join(texts), False)
        assert stream.restarts == [Restart(len(b"".join(members[:n])), len(b"".join(texts[:n]))) for n in range(4)]


def test_all_that_a_writer_has_flushed_is_given():
    chance, packer = random.Random(1), zlib.compressobj(wbits=31)
    text = stored = b""
    for _ in range(12):
        text += (more := text_of(chance))
        stored += packer.compress(more) + packer.flush(zlib.Z_SYNC_FLUSH)
        found, stream = unpacked(chance, stored)
        assert (found, stream.is_mid_member) == (text, True)


def test_a_flipped_bit_never_gives_other_text_as_whole():
    chance, refused = random.Random(2), 0
    for _ in range(300):
        stored = bytearray(member(chance, text := b"pass\n" * 20 + chance.randbytes(30)))
        stored[chance.randrange(len(stored))] ^= 1 << chance.randrange(8)
        try:
            found, stream = unpacked(chance, bytes(stored))
            assert found == text or stream.is_mid_member
        except Damaged:
            refused += 1
    assert refused > 200


@pytest.mark.parametrize("flags", range(0, 32, 2))
def test_a_gzip_header_may_be_parted_anywhere_whatever_fields_it_has(flags):
    text = b'{"id": 1}\n'
    fields = {4: b"\x02\0ab", 8: b"run.jsonl\0", 16: b"a comment\0"}
    header = b"\x1f\x8b\x08" + bytes([flags]) + bytes(6) + b"".join(fields[flag] for flag in fields if flags & flag)
    if flags & 2:
        header += zlib.crc32(header).to_bytes(4, "little")[:2]
    stored = (header + gzip.compress(text)[10:]) * 2
    for cut in range(len(stored)):
        assert b"".join(Unpacking("gzip", Restart(0, 0)).pieces([stored[:cut], stored[cut:]])) == text * 2
