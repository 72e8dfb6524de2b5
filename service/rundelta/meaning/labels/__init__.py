"""Which fields hold classes, and which hold the ratings of people and of judges."""
