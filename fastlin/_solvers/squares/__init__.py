"""Least squares, from small matrices."""
