"""Unpacks Parquet, for the reader and for the store, which must get the same bytes from it."""
