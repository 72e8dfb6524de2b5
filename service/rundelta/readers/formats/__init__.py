"""The plain formats."""
