"""Values in the order of time: where they stepped, whether they only flip, and how much they move by chance."""
