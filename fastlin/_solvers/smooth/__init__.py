"""Smooth losses, with a Hessian from tiles of X."""
