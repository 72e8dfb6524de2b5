"""Pure functions of readings. Nothing here looks at what a field is called."""
