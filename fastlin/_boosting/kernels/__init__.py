"""Numba kernels of AdaBoost."""
