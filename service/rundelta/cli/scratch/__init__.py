"""Finds the runs that a command names, on disk, in git or in a pipe, and indexes them with no daemon."""
