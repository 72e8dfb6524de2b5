"""Tests, intervals and corrections: numbers in, numbers out."""
