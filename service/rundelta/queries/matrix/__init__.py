"""The matrix and its report."""
