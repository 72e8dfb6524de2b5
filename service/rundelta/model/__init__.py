"""Runs, fields, settings and problems. Nothing here does I/O."""
