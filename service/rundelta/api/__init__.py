"""The HTTP routes. A route only connects a request to a query."""
