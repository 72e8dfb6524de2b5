"""Wires the daemon: watchers, scheduled upkeep, systemd and the HTTP server around one service."""
