"""Suites, runs and items as Opik's SDK asks for them."""
