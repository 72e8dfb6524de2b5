"""What the watched folders hold."""
