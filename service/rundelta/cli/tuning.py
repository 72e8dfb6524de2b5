"""Suits the process to work on large arrays, and to a quick start."""

import atexit
import ctypes
import gc
import os
from contextlib import suppress

_AVX_512 = "X86_V4 AVX512_ICL AVX512_SPR"
# glibc's M_ARENA_MAX, M_MMAP_THRESHOLD and M_TRIM_THRESHOLD.
_MALLOC_OPTIONS = {-8: 1, -3: 32 << 20, -1: 64 << 20}
_OBJECTS_WHILE_SERVING = 2000  # As in Python 3.13.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def tune_malloc() -> None:
    """Use freed arrays again, from any thread. Fresh pages for each took half of a large comparison's time."""
    with suppress(AttributeError, OSError):
        mallopt = ctypes.CDLL(None).mallopt
        for option, value in _MALLOC_OPTIONS.items():
            mallopt(option, value)


def collect_seldom() -> None:
    """Modules are never garbage, and walking them at start and at exit took a fifth of a small comparison's time."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def collect_as_usual() -> None:
    """For a process that has started and will live long, in which a cycle must not hold on to large arrays."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_WHILE_SERVING)


def tune_numpy() -> None:
    """numpy reads these variables when it is imported."""
    # Our matrices are small. numpy and scipy would each start a thread a core, which spins before it sleeps.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # On AMD's Zen 4, numpy sorts seven times faster without AVX-512.
    if "NPY_ENABLE_CPU_FEATURES" not in os.environ and _is_zen_4():
        os.environ.setdefault("NPY_DISABLE_CPU_FEATURES", _AVX_512)


def _is_zen_4() -> bool:
    facts = {}
    with suppress(OSError), open("/proc/cpuinfo", encoding="ascii", errors="replace") as lines:
        for line in iter(lambda: lines.readline().strip(), ""):  # The first core will do.
            name, _, value = line.partition(":")
            facts[name.strip()] = value.split()
    is_family = (facts.get("vendor_id"), facts.get("cpu family")) == (["AuthenticAMD"], ["25"])
    return is_family and "avx512f" in facts.get("flags", ())
