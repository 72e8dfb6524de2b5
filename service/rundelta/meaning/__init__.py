"""Columns and settings to one reading of a run. Whatever shows a figure takes it from here."""
