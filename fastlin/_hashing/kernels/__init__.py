"""Numba kernels of the hash and the index."""
