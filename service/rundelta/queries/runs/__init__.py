"""Finding, listing and showing runs."""
