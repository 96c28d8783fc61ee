"""The search for the fewest errors."""
