"""All SQL: one writer, and readers that each see one snapshot."""
