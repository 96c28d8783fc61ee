"""Rows as solvers use them: the only code that runs passes over X and counts accesses."""
