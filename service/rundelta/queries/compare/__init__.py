"""A comparison, and the routes below it."""
