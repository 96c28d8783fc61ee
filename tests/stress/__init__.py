"""Hard random problems, judged against cvxpy. `python -m tests.stress` runs 2,000 for each solver."""
