"""A file's bytes, unpacked and as text."""
