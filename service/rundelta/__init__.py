"""Watch folders of eval and benchmark runs, and serve paired comparisons."""

__version__ = "0.2.0"
