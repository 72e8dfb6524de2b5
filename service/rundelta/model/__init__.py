"""Values, columns, runs, settings and problems: data types. Nothing here guesses or does I/O."""
