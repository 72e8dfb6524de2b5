"""What names and words mean. Every such list is here."""
