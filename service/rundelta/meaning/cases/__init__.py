"""What identifies a case, which items are its trials, and what it asked and answered."""
