"""Two conversations, step beside step."""
