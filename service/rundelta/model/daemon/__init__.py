"""The daemon's settings, addresses, events and log."""
