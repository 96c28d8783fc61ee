"""Algorithms, in plain Python, one to a file."""
