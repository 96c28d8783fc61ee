"""X: the only code that knows how it is stored, runs threads and counts accesses."""
