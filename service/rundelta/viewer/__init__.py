"""Pages for people: the viewer's static files, and HTML that opens offline."""
