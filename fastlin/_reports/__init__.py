"""What is built on a fitted model."""
