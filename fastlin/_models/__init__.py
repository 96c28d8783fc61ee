"""Estimators: check the input, state the problem, call one solver, set the attributes."""
