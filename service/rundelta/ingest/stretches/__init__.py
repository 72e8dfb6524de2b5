"""Lets idle workers read stretches of a large file that another has begun."""
