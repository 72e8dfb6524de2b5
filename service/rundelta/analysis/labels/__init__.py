"""How each class did in a comparison, and how far others agree with its judges."""
