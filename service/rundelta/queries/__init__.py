"""The use cases, shared by every way in. They take typed queries and give typed replies."""
