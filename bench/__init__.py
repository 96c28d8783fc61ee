"""Benchmarks: run `python -m bench`."""
