"""Minimise a loss plus a penalty, and prove it. One algorithm to a file."""
