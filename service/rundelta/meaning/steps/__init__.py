"""Whether two steps of a conversation do the same thing."""
