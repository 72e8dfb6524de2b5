"""What `rundelta history` finds, and how it is shown."""
