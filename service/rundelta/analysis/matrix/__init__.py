"""Many runs at once: groups, their figures, the contrasts between them, and what they come to."""
