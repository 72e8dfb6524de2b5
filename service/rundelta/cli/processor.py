"""Steers numpy away from instructions that this processor has but runs slowly."""

import os
from contextlib import suppress

_AVX_512 = "X86_V4 AVX512_ICL AVX512_SPR"


def tune_numpy() -> None:
    """On AMD's Zen 4, numpy sorts seven times faster without AVX-512. It reads the variable when it is imported."""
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
