"""Items as the lines and rows of a file, so that a large one can be read back."""
