"""Bytes to items: one module a format, and one registry."""
