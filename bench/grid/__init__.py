"""Every model through every kind of input, at sizes drawn by a seed: run `python -m bench.grid`."""
