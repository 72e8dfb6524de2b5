"""Keeps what a run's file held, so that it outlives the next write."""
