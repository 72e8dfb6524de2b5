"""Replies in words, for people."""
