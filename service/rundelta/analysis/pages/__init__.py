"""Which pairs a page holds, and what it shows of each."""
