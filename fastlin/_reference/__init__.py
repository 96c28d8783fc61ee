"""Each family's problem, stated afresh for cvxpy. No kernel or solver of ours is used."""
