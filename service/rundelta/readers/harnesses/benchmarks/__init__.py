"""The output of benchmark tools."""
