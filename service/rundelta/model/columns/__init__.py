"""One field's values across many items, as arrays."""
