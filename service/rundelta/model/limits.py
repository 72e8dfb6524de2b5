"""Bounds on what one file or request may cost. Each is a setting of the same name."""

from msgspec import Struct

MB = 1024 * 1024


class Limits(Struct, frozen=True):
    max_item_mb: float = 64
    max_nesting: int = 200
    max_whole_file_mb: float = 256
    max_unpacked_mb: float = 1024
    max_unpack_ratio: int = 1000
    max_request_mb: float = 1
    max_page_mb: float = 16
    max_problems: int = 100

    @property
    def item_bytes(self) -> int:
        return int(self.max_item_mb * MB)

    @property
    def whole_file_bytes(self) -> int:
        return int(self.max_whole_file_mb * MB)

    def unpacked_bytes(self, packed_bytes: int) -> int:
        return max(int(self.max_unpacked_mb * MB), self.max_unpack_ratio * packed_bytes)
