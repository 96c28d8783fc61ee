"""Numba kernels of the margin classifiers."""
