"""The policies that pass or fail a comparison."""
