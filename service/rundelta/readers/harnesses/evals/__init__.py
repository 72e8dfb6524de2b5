"""The logs of eval tools."""
