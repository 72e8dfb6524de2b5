"""Wires the daemon: watchers, scheduled upkeep, systemd and the HTTP server around one service."""

from rundelta.app.daemon import serve

__all__ = ["serve"]
