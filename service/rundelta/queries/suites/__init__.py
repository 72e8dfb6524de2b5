"""Suites, their pins and their history."""
