"""Numba code: arrays and scalars in and out, no Python objects."""
