"""Items as fields with dotted names."""
