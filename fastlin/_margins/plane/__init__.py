"""The widest plane that meets given margins."""
