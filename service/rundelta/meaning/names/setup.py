"""Whether a run's cost is money spent or somebody's estimate."""

from typing import Any, Literal

CostClass = Literal["real", "estimate", "unavailable"]


def cost_class(source: Any) -> CostClass:
    """A run that names no source gives its runner's own figure."""
    if source == "unavailable":
        return "unavailable"
    is_billed = isinstance(source, str) and (source.startswith("openrouter:") or source == "openrouter-reconciled")
    return "real" if is_billed else "estimate"
