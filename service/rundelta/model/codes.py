"""The base of enumerations whose values are kept in arrays of bytes."""

from enum import IntEnum
from typing import Any

import numpy as np


class Code(IntEnum):
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        """To compare an array with any integer but a plain one, numpy would first widen it to 64 bits."""
        return getattr(ufunc, method)(*(int(each) if isinstance(each, Code) else each for each in operands), **options)
