"""What describes a case, and what an item says of why it failed."""
