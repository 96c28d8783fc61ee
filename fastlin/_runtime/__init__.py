"""Threads, memory and Ctrl-C, with no knowledge of X or of any model."""
