"""Piecewise linear losses, on tiles of X."""
