"""Finds run files, and turns their items into column blocks."""
