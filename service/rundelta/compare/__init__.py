"""Pairing, diffs, deltas and statistics: functions of tables and settings, with no I/O of their own."""
